// The blanks that a reply puts between its other bytes, where the grammar leaves them free.
//
// A gap is expected to be like the last one between the same kinds of bytes. Indents count from that of the line on
// which the innermost bracket opened, so what was seen at one depth serves at every other.
#pragma once

#include "base/memory.hpp"
#include "guess/recall.hpp"

namespace maskwright {

inline bool is_blank(u8 byte) { return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r'; }
inline bool is_digit(u8 byte) { return byte >= '0' && byte <= '9'; }
inline bool is_letter(u8 byte) { return ((byte | 32) >= 'a' && (byte | 32) <= 'z') || (byte >= 0x80 && byte != 0xFF); }
inline bool is_opener(u8 byte) { return byte == '{' || byte == '['; }
inline bool is_closer(u8 byte) { return byte == '}' || byte == ']'; }

// Line breaks, and then spaces or tabs.
struct Gap {
  u8 breaks = 0, width = 0;
  bool has_returns = false, has_tabs = false;

  bool empty() const { return !breaks && !width && !has_returns; }
  void add(u8 blank);
  bool starts_with(const Gap& other) const;
  // Appends what it has beyond a gap that it starts with.
  void append_rest(const Gap& start, Bytes& text) const;
};

// Where a reply stands among its brackets and lines. A guess moves a copy.
class Margin {
 public:
  static constexpr u32 kLevels = 16;  // deeper ones take the place of the outermost

  // Since the last byte that is no blank.
  const Gap& gap() const { return gap_; }
  u8 last_byte() const { return last_byte_; }
  // The innermost bracket that is open, or 0.
  u8 opener() const { return level().opener; }

  void add_blank(u8 blank) { gap_.add(blank); }
  // `is_markup`: it is no part of a text or a key, so a bracket counts.
  void add(u8 byte, bool is_markup);

 private:
  friend class Layout;

  struct Level {
    u8 opener = 0;
    u8 indent = 0;  // of the opener's line
    Gap opening;    // after the opener
  };
  const Level& level() const { return levels_[depth_ % kLevels]; }

  std::array<Level, kLevels> levels_{};
  u32 depth_ = 0;
  Gap gap_;
  u8 last_byte_ = 0, indent_ = 0;
};

// No lock: it has one owner.
class Layout {
 public:
  struct Expected {
    Gap gap;
    float chance;
    bool is_seen = false;
    bool is_contradicted = false;  // The blanks so far are not those that were expected.
  };

  // The margin's gap has ended at `next`.
  void learn(const Margin& margin, u8 next);
  // The whole gap before `next`, which starts with the part that the margin has.
  Expected expect(const Margin& margin, u8 next) const;

 private:
  static u64 key_of(const Margin& margin, u8 next);
  Expected expect_unseen(const Margin& margin, u8 next) const;

  Recall<Gap, 128> gaps_;  // the width after a break is less the indent of the level
};

}  // namespace maskwright
