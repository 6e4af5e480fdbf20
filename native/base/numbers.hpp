// Integer types, lengths that saturate, hashing, and views of arrays.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace maskwright {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

// Lengths and costs saturate at kHuge. Only kInfinite means "no bound" or "impossible".
constexpr u32 kInfinite = 0xFFFFFFFF;
constexpr u32 kHuge = 0x7FFFFFFF;

inline u32 plus(u32 a, u32 b) {
  return a == kInfinite || b == kInfinite ? kInfinite : u32(std::min<u64>(u64(a) + b, kHuge));
}

inline u32 times(u32 a, u32 b) {
  if (a == 0 || b == 0) return 0;
  return a == kInfinite || b == kInfinite ? kInfinite : u32(std::min<u64>(u64(a) * b, kHuge));
}

inline u32 one_less(u32 count) { return count == 0 || count == kInfinite ? count : count - 1; }

// What `count` lacks of `wanted`.
inline u32 shortfall(u32 wanted, u32 count) { return wanted - std::min(wanted, count); }

inline u64 mix(u64 hash, u64 value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

inline u64 address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// A 64-bit number that is stored as two words, the low one first.
inline u64 from_halves(const u32* halves) { return halves[0] | u64(halves[1]) << 32; }

template <class T>
struct Span {
  T* data = nullptr;
  u32 size = 0;

  T* begin() const { return data; }
  T* end() const { return data + size; }
  T& operator[](std::size_t index) const {
    assert(index < size);
    return data[index];
  }
  bool empty() const { return size == 0; }
  Span from(u32 index) const { return {data + index, size - index}; }

  template <class U, class = std::enable_if_t<std::is_same_v<U, const T>>>
  operator Span<U>() const {
    return {data, size};
  }
};

template <class Container>
auto span_of(Container& container) {
  return Span<std::remove_pointer_t<decltype(container.data())>>{container.data(), u32(container.size())};
}

template <class A, class B>
bool are_equal(const A& a, const B& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

}  // namespace maskwright
