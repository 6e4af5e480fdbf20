// What the next byte of a reply comes after: which key, how many items, how much of a value.
#pragma once

#include "guess/outlook.hpp"

namespace maskwright {

// No lock: it has one owner. A guess moves a copy.
class Trail {
 public:
  // `outlook` is that before the byte, which is no part of a gap.
  void add(const Outlook& outlook, u8 byte);
  void end_token();

  // A hash of the last key in this container, or of the container's place if it has none yet. 0 outside all of them.
  u64 key() const { return level().key; }
  // How many commas this container has had.
  u32 items() const { return level().items; }
  // A hash of the bytes since that key or, in a key, of that one and the key before.
  u64 since_key(const Outlook& outlook) const;

  Margin margin;
  u64 last_bytes = 0;  // the latest in the lowest place
  // Of the value so far: the last run of bytes that came from wide classes.
  u32 value_bytes = 0, value_tokens = 0;
  bool is_between_tokens = true;

 private:
  struct Level {
    u64 key = 0;
    u32 items = 0;
  };
  Level& level() { return levels_[depth_ % Margin::kLevels]; }
  const Level& level() const { return levels_[depth_ % Margin::kLevels]; }

  std::array<Level, Margin::kLevels> levels_{};
  u32 depth_ = 0;
  u64 since_key_ = 0, key_so_far_ = 0;
  bool is_in_key_ = false;
};

}  // namespace maskwright
