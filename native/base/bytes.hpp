// Words in a stream of bytes, the low byte first on every platform.
#pragma once

#include <string>
#include <string_view>

#include "base/numbers.hpp"

namespace maskwright {

constexpr std::size_t kWordBytes = 4;

inline void append_word(std::string& bytes, u32 word) {
  for (u32 shift = 0; shift < 32; shift += 8) bytes += char(word >> shift);
}

inline u32 word_at(std::string_view bytes, std::size_t place) {
  assert(place + kWordBytes <= bytes.size());
  u32 word = 0;
  for (u32 byte = 0; byte < kWordBytes; ++byte) word |= u32(u8(bytes[place + byte])) << 8 * byte;
  return word;
}

}  // namespace maskwright
