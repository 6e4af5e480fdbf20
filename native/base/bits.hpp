// Sets as bits: of bytes, and of indexes in an array of words.
#pragma once

#include "base/numbers.hpp"

namespace maskwright {

struct ByteSet {
  u64 words[4] = {};

  void add(u8 byte) { words[byte >> 6] |= u64(1) << (byte & 63); }
  void add(const ByteSet& other) {
    for (int i = 0; i < 4; ++i) words[i] |= other.words[i];
  }
  void remove(u8 byte) { words[byte >> 6] &= ~(u64(1) << (byte & 63)); }
  template <class Test>
  bool any(Test test) const {
    for (u32 word = 0; word < 4; ++word) {
      for (u64 rest = words[word]; rest; rest &= rest - 1) {
        if (test(u8(word * 64 + __builtin_ctzll(rest)))) return true;
      }
    }
    return false;
  }
  template <class Visit>
  void each(Visit visit) const {
    any([&](u8 byte) {
      visit(byte);
      return false;
    });
  }
  bool has(u8 byte) const { return words[byte >> 6] >> (byte & 63) & 1; }
  bool empty() const { return !meets(*this); }
  u32 count() const {
    u32 bytes = 0;
    for (const u64 word : words) bytes += __builtin_popcountll(word);
    return bytes;
  }
  bool covers(const ByteSet& other) const {
    return !((other.words[0] & ~words[0]) | (other.words[1] & ~words[1]) | (other.words[2] & ~words[2]) |
             (other.words[3] & ~words[3]));
  }
  bool meets(const ByteSet& other) const {
    return (words[0] & other.words[0]) | (words[1] & other.words[1]) | (words[2] & other.words[2]) |
           (words[3] & other.words[3]);
  }
};

inline constexpr ByteSet kAllBytes = {{~u64(0), ~u64(0), ~u64(0), ~u64(0)}};

inline u32 words_for(std::size_t bits) { return u32((bits + 31) / 32); }
inline bool has_bit(const u32* bits, u32 index) { return bits[index >> 5] >> (index & 31) & 1; }
inline void set_bit(u32* bits, u32 index) { bits[index >> 5] |= u32(1) << (index & 31); }
inline void clear_bit(u32* bits, u32 index) { bits[index >> 5] &= ~(u32(1) << (index & 31)); }

// Whether a bit of [begin, end) is set.
inline bool any_bit(const u32* bits, u32 begin, u32 end) {
  for (; begin < end; begin = (begin | 31) + 1) {
    u32 word = bits[begin >> 5] >> (begin & 31);
    if (end - begin < 32) word &= (u32(1) << (end - begin)) - 1;
    if (word) return true;
  }
  return false;
}

inline void set_bits(u32* bits, u32 begin, u32 end) {
  for (; begin < end && begin % 32; ++begin) set_bit(bits, begin);
  for (; begin < end && end % 32; --end) set_bit(bits, end - 1);
  std::fill(bits + begin / 32, bits + end / 32, ~u32(0));
}

}  // namespace maskwright
