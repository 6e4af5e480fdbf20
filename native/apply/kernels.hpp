// Stores one value in the columns of a row whose bits are 0.
//
// The value is minus infinity, but no arithmetic is done, so elements are unsigned integers of the logits' size.
// Real masks are nearly all ones (inside a string) or nearly all zeros (between strings). The time goes to memory, so
// every kernel leaves the columns of a word of ones untouched. Logits may be unaligned.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#if defined(__x86_64__) && defined(__GNUC__)
#define MASKWRIGHT_X86_DISPATCH
#include <immintrin.h>
#endif

#if defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#define MASKWRIGHT_NEON
#include <arm_neon.h>
#endif

#if defined(__GNUC__)
#define MASKWRIGHT_INLINE inline __attribute__((always_inline))
#else
#include <intrin.h>
#define MASKWRIGHT_INLINE __forceinline
#endif

namespace maskwright::apply {

// Masks the 32 * count adjacent elements at `logits`.
template <class Element>
using Kernel = void (*)(char* logits, const uint32_t* words, size_t count, Element fill);

MASKWRIGHT_INLINE unsigned lowest_bit(uint32_t bits) {
#if defined(__GNUC__)
  return __builtin_ctz(bits);
#else
  unsigned long place;
  _BitScanForward(&place, bits);
  return place;
#endif
}

#ifdef MASKWRIGHT_NEON

// Each byte of a vector tests the bit of the element that it belongs to, so one loop serves all sizes.
template <class Element>
MASKWRIGHT_INLINE void select_with_neon(char* group, uint32_t forbidden, Element fill) {
  constexpr size_t lanes = 16 / sizeof fill;
  static constexpr auto byte_bits = [] {
    std::array<uint8_t, 16> bits{};
    for (size_t byte = 0; byte < 16; ++byte) bits[byte] = uint8_t(1 << byte / sizeof(Element));
    return bits;
  }();
  std::array<Element, lanes> repeated;
  repeated.fill(fill);
  const uint8x16_t fills = vld1q_u8(reinterpret_cast<const uint8_t*>(repeated.data())),
                   bits = vld1q_u8(byte_bits.data());
  for (size_t lane = 0; lane < 32; lane += lanes) {
    uint8_t* bytes = reinterpret_cast<uint8_t*>(group) + lane * sizeof fill;
    const uint8x16_t chosen = vtstq_u8(vdupq_n_u8(uint8_t(forbidden >> lane)), bits);
    vst1q_u8(bytes, vbslq_u8(chosen, fills, vld1q_u8(bytes)));
  }
}

#endif

// Loops of a fixed length, which compilers vectorise for the instruction set of the function they are inlined in.
template <class Element>
MASKWRIGHT_INLINE void mask_word(char* group, uint32_t forbidden, Element fill) {
  const uint32_t but_first = forbidden & (forbidden - 1);
  if (!(but_first & (but_first - 1))) {  // one or two columns: storing them is cheaper than reading 32
    std::memcpy(group + lowest_bit(forbidden) * sizeof fill, &fill, sizeof fill);
    std::memcpy(group + lowest_bit(but_first ? but_first : forbidden) * sizeof fill, &fill, sizeof fill);
  } else if (forbidden == UINT32_MAX) {
    for (size_t lane = 0; lane < 32; ++lane) std::memcpy(group + lane * sizeof fill, &fill, sizeof fill);
  } else {
#ifdef MASKWRIGHT_NEON
    select_with_neon(group, forbidden, fill);
#else
    static constexpr Element lane_bits[16] = {1,      1 << 1, 1 << 2,  1 << 3,  1 << 4,  1 << 5,  1 << 6,  1 << 7,
                                              1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15};
    for (size_t half = 0; half < 2; ++half, group += 16 * sizeof fill) {
      const Element bits = static_cast<uint16_t>(forbidden >> 16 * half);
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC unroll 1  // GCC would unroll the loop first, and then not vectorise it.
#endif
      for (size_t lane = 0; lane < 16; ++lane) {
        Element value;
        std::memcpy(&value, group + lane * sizeof value, sizeof value);
        const Element chosen = (bits & lane_bits[lane]) ? static_cast<Element>(-1) : 0;
        value ^= (value ^ fill) & chosen;
        std::memcpy(group + lane * sizeof value, &value, sizeof value);
      }
    }
#endif
  }
}

// The words that have work are found 32 at a time, as a branch on each would often be mispredicted.
template <class Element>
MASKWRIGHT_INLINE void mask_words(char* logits, const uint32_t* words, size_t count, Element fill) {
  static constexpr auto word_bits = [] {
    std::array<uint32_t, 32> bits{};
    for (unsigned place = 0; place < 32; ++place) bits[place] = 1u << place;
    return bits;
  }();
  for (size_t done = 0; done < count; done += 32) {
    uint32_t pending = 0;
    const size_t length = std::min<size_t>(32, count - done);
    for (size_t place = 0; place < length; ++place) pending |= word_bits[place] & -uint32_t{~words[done + place] != 0};
    for (; pending; pending &= pending - 1) {
      const size_t index = done + lowest_bit(pending);
      mask_word(logits + index * 32 * sizeof fill, ~words[index], fill);
    }
  }
}

template <class Element>
void portable(char* logits, const uint32_t* words, size_t count, Element fill) {
  mask_words(logits, words, count, fill);
}

#ifdef MASKWRIGHT_X86_DISPATCH

template <class Element>
__attribute__((target("avx2"))) void avx2(char* logits, const uint32_t* words, size_t count, Element fill) {
  mask_words(logits, words, count, fill);
}

// A word's complement is a store mask as it stands, and one comparison finds the work in 16 words. Wider elements go by
// half words, since a masked store fetches its cache line even when it stores nothing.
template <class Element>
__attribute__((target("avx512f,avx512bw"))) void avx512(char* logits, const uint32_t* words, size_t count,
                                                        Element fill) {
  const __m512i ones = _mm512_set1_epi32(-1);
  size_t done = 0;
  for (; done + 16 <= count; done += 16, logits += 16 * 32 * sizeof fill) {
    const __m512i block = _mm512_loadu_si512(words + done);
    uint32_t pending = sizeof fill == 2 ? _mm512_cmpneq_epi32_mask(block, ones) : _mm512_cmpneq_epi16_mask(block, ones);
    for (; pending; pending &= pending - 1) {
      const unsigned place = lowest_bit(pending);
      if constexpr (sizeof fill == 2) {
        _mm512_mask_storeu_epi16(logits + 64 * place, ~words[done + place], _mm512_set1_epi16(fill));
      } else {
        const uint32_t forbidden = ~words[done + place / 2] >> place % 2 * 16;
        char* half = logits + 16 * sizeof fill * place;
        if constexpr (sizeof fill == 4) {
          _mm512_mask_storeu_epi32(half, __mmask16(forbidden), _mm512_set1_epi32(fill));
        } else {
          _mm512_mask_storeu_epi64(half, __mmask8(forbidden), _mm512_set1_epi64(fill));
          _mm512_mask_storeu_epi64(half + 64, __mmask8(forbidden >> 8), _mm512_set1_epi64(fill));
        }
      }
    }
  }
  mask_words(logits, words + done, count - done, fill);
}

#endif

template <class Element>
struct NamedKernel {
  const char* name;
  Kernel<Element> run;
};

// Those that this processor runs, the fastest first.
template <class Element>
const std::vector<NamedKernel<Element>>& kernels() {
  static const auto supported = [] {
    std::vector<NamedKernel<Element>> found;
#ifdef MASKWRIGHT_X86_DISPATCH
    if (__builtin_cpu_supports("avx512bw")) found.push_back({"avx512", avx512<Element>});
    if (__builtin_cpu_supports("avx2")) found.push_back({"avx2", avx2<Element>});
#endif
    found.push_back({"portable", portable<Element>});
    return found;
  }();
  return supported;
}

// Column c is token offset + c, and lies c * stride bytes from `logits`. Tokens past the words are forbidden.
template <class Element>
void mask_row(Kernel<Element> kernel, char* logits, ptrdiff_t stride, size_t width, const uint32_t* words,
              size_t word_count, size_t offset, Element fill) {
  const auto store = [=](size_t column) {
    std::memcpy(logits + static_cast<ptrdiff_t>(column) * stride, &fill, sizeof fill);
  };
  const auto one_by_one = [=](size_t begin, size_t end) {
    for (size_t token = offset + begin; token < offset + end; ++token)
      if (!(words[token / 32] >> token % 32 & 1)) store(token - offset);
  };
  const size_t covered = offset < 32 * word_count ? std::min(width, 32 * word_count - offset) : 0;
  const size_t head = std::min(covered, (32 - offset % 32) % 32), whole = (covered - head) / 32;
  one_by_one(0, head);
  if (whole && stride == sizeof fill) {
    kernel(logits + head * sizeof fill, words + (offset + head) / 32, whole, fill);
  } else {
    for (size_t index = 0; index < whole; ++index)
      for (uint32_t forbidden = ~words[(offset + head) / 32 + index]; forbidden; forbidden &= forbidden - 1)
        store(head + 32 * index + lowest_bit(forbidden));
  }
  one_by_one(head + 32 * whole, covered);
  for (size_t column = covered; column < width; ++column) store(column);
}

}  // namespace maskwright::apply
