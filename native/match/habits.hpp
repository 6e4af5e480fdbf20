// What a reply has chosen so far wherever the grammar left it a choice, so that it can be expected to do so again.
//
// A choice is remembered under a few contexts, from the vaguest to the most exact. All but one hang on the key that
// the reply is under, so the next item is expected to have the keys of the last, and values of the same length.
#pragma once

#include "match/outlook.hpp"

namespace maskwright {

// The contexts of the next byte. A guess moves a copy.
class Trail {
 public:
  // A token has ended.
  void end_token() { ++tokens_; }
  // The byte is no part of a gap.
  void add(const Outlook& outlook, u8 byte);
  // The tokens that have ended since the reply last wrote markup or a key.
  u32 value_tokens() const { return value_bytes_ ? tokens_ : 0; }

  Margin margin;

 private:
  friend class Habits;

  struct Level {
    u64 key = 0;    // the last one, or what stands for the start of the container
    u32 items = 0;  // that are done
  };
  Level& level() { return levels_[depth_ % Margin::kLevels]; }
  const Level& level() const { return levels_[depth_ % Margin::kLevels]; }
  // Of the bytes since the last key or, within a key, of that key and the one before.
  u64 since_key(const Outlook& outlook) const;

  std::array<Level, Margin::kLevels> levels_{};
  u32 depth_ = 0;
  u64 since_key_ = 0, key_ = 0;
  u64 last_bytes_ = 0;
  u32 tokens_ = 0, value_bytes_ = 0;
  bool is_in_key_ = false;
};

// No lock: it has one owner.
class Habits {
 public:
  void learn(const Trail& trail, const Outlook& outlook, u8 byte);
  // Moves the odds towards what was chosen before. They then add up to 1.
  void sway(const Trail& trail, const Outlook& outlook, Odds& odds) const;

 private:
  // The last two outcomes, the latest first.
  struct Outcomes {
    u8 bytes[2], counts[2];

    void add(u8 byte);
  };
  struct Context {
    u64 key;
    float doubt;    // as many sightings as this weigh as much as all vaguer contexts
    bool is_exact;  // It tells the bytes of a wide class apart.
  };
  static std::array<Context, 3> contexts(const Trail& trail, const Outlook& outlook);

  Recall<Outcomes, 4096> outcomes_;
};

}  // namespace maskwright
