// Small types that every part of the core uses: spans, arenas, saturating lengths, errors and locks.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace maskwright {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

struct LimitError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct DeadEndError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct BudgetError : std::runtime_error {
  BudgetError(std::int64_t given, u64 needed) : std::runtime_error("budget"), given(given), needed(needed) {}
  std::int64_t given;
  u64 needed;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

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

inline u64 mix(u64 hash, u64 value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

template <class T>
struct Span {
  T* data = nullptr;
  u32 size = 0;

  T* begin() const { return data; }
  T* end() const { return data + size; }
  T& operator[](std::size_t index) const { return data[index]; }
};

struct ByteSet {
  u64 words[4] = {};

  void add(u8 byte) { words[byte >> 6] |= u64(1) << (byte & 63); }
  void add(const ByteSet& other) {
    for (int i = 0; i < 4; ++i) words[i] |= other.words[i];
  }
  bool has(u8 byte) const { return words[byte >> 6] >> (byte & 63) & 1; }
  bool meets(const ByteSet& other) const {
    return (words[0] & other.words[0]) | (words[1] & other.words[1]) | (words[2] & other.words[2]) |
           (words[3] & other.words[3]);
  }
  static ByteSet all() { return {{~u64(0), ~u64(0), ~u64(0), ~u64(0)}}; }
};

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

// Objects that die together. They may point to each other in cycles, and freeing them never recurses.
class Arena {
 public:
  template <class T>
  T* make(const T& value) {
    return new (allocate<T>(1)) T(value);
  }

  template <class T>
  Span<T> zeros(std::size_t count) {
    T* data = allocate<T>(count);
    for (std::size_t i = 0; i < count; ++i) new (data + i) T();
    return {data, u32(count)};
  }

  template <class T>
  Span<T> copy(const T* source, std::size_t count) {
    T* data = allocate<T>(count);
    std::uninitialized_copy_n(source, count, data);
    return {data, u32(count)};
  }

  template <class T>
  Span<T> copy(const std::vector<T>& source) {
    return copy(source.data(), source.size());
  }

  // Counts memory that is held elsewhere on the arena's behalf.
  void charge(std::size_t bytes) { bytes_.store(this->bytes() + bytes, std::memory_order_relaxed); }
  std::size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  template <class T>
  T* allocate(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= 8);
    std::size_t size = (count * sizeof(T) + 7) & ~std::size_t(7);
    if (size > left_) grow(size);
    left_ -= size;
    next_ += size;
    return reinterpret_cast<T*>(next_ - size);
  }

  void grow(std::size_t size) {
    std::size_t wanted = std::max(size, std::clamp<std::size_t>(bytes() / 2, 8 << 10, 512 << 10));
    chunks_.emplace_back(new char[wanted]);
    next_ = chunks_.back().get();
    left_ = wanted;
    charge(wanted);
  }

  std::vector<std::unique_ptr<char[]>> chunks_;
  char* next_ = nullptr;
  std::size_t left_ = 0;
  std::atomic<std::size_t> bytes_{0};
};

// A set of arena objects, each with a `hash`, that are found by their content.
template <class T>
class Interner {
 public:
  template <class Equal, class Make>
  T* intern(u64 hash, Equal equal, Make make) {
    std::size_t slot = hash & (slots_.size() - 1);
    for (; slots_[slot]; slot = (slot + 1) & (slots_.size() - 1)) {
      if (slots_[slot]->hash == hash && equal(*slots_[slot])) return slots_[slot];
    }
    T* made = slots_[slot] = make();
    made->hash = hash;
    if (++count_ * 2 > slots_.size()) grow();
    return made;
  }

 private:
  void grow() {
    std::vector<T*> larger(slots_.size() * 2);
    for (T* entry : slots_) {
      if (!entry) continue;
      std::size_t slot = entry->hash & (larger.size() - 1);
      while (larger[slot]) slot = (slot + 1) & (larger.size() - 1);
      larger[slot] = entry;
    }
    slots_.swap(larger);
  }

  std::vector<T*> slots_ = std::vector<T*>(64);
  std::size_t count_ = 0;
};

// The call into the core that this thread is making. Its host holds a lock of its own (the GIL) through quick calls,
// and lets go of it for the rest of a call that turns out to be slow or must wait.
class Call {
 public:
  static void turns_slow() {
    if (current_) current_->let_go();
  }

 protected:
  Call() : outer_(current_) { current_ = this; }
  ~Call() { current_ = outer_; }
  virtual void let_go() = 0;

 private:
  static inline thread_local Call* current_ = nullptr;
  Call* outer_;
};

// Nobody waits for one of the core's mutexes while holding the host's lock.
class Lock {
 public:
  explicit Lock(std::mutex& mutex) : lock_(mutex, std::try_to_lock) {
    if (lock_) return;
    Call::turns_slow();
    lock_.lock();
  }

 private:
  std::unique_lock<std::mutex> lock_;
};

// Reads an array of integers that came from outside, checking each.
class Reader {
 public:
  explicit Reader(const std::vector<std::int64_t>& code) : code_(code) {}

  bool done() const { return place_ == code_.size(); }
  std::int64_t between(std::int64_t least, std::int64_t most) {
    require(!done() && code_[place_] >= least && code_[place_] <= most, "malformed grammar code");
    return code_[place_++];
  }
  u32 below(std::size_t end) { return u32(between(0, std::int64_t(end) - 1)); }
  u32 size() { return below(code_.size() + 1); }
  u32 least() { return below(kHuge); }
  u32 most() { return u32(between(-1, kHuge)); }  // -1 becomes kInfinite
  bool flag() { return below(2); }

 private:
  const std::vector<std::int64_t>& code_;
  std::size_t place_ = 0;
};

}  // namespace maskwright
