// Memory that draws on the call's fuel: containers for passing work, and arenas for what stays.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/fuel.hpp"

namespace maskwright {

template <class T>
struct Metered {
  using value_type = T;

  Metered() = default;
  template <class U>
  Metered(const Metered<U>&) {}

  T* allocate(std::size_t count) {
    Fuel::take(count * sizeof(T) + kOverhead);
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* data, std::size_t count) {
    Fuel::give_back(count * sizeof(T) + kOverhead);
    std::allocator<T>().deallocate(data, count);
  }
  friend bool operator==(Metered, Metered) { return true; }
  friend bool operator!=(Metered, Metered) { return false; }

  static constexpr std::size_t kOverhead = 32;  // of the system's allocator, in bytes and in time
};

template <class T>
using Vector = std::vector<T, Metered<T>>;
template <class T>
using Set = std::unordered_set<T, std::hash<T>, std::equal_to<T>, Metered<T>>;
template <class Key, class Value>
using Map = std::unordered_map<Key, Value, std::hash<Key>, std::equal_to<Key>, Metered<std::pair<const Key, Value>>>;
using Bytes = std::basic_string<char, std::char_traits<char>, Metered<char>>;

// Objects that die together. They may point to each other in cycles, and freeing them never recurses.
// No lock: a shared arena is safe on any thread, and another has one owner at a time.
template <bool kIsShared>
class BasicArena {
 public:
  BasicArena() = default;
  BasicArena(const BasicArena&) = delete;
  ~BasicArena() {
    for (Chunk* chunk = chunks_.load(); chunk;) ::operator delete(std::exchange(chunk, chunk->before));
  }

  template <class T>
  T* make(const T& value) {
    return new (allocate<T>(1)) T(value);
  }

  template <class T>
  Span<T> zeros(std::size_t count) {
    Fuel::take(count * sizeof(T));
    return unmetered_zeros<T>(count);
  }

  // For a table that doubles. Whichever call happens to fill it must not pay for all the others' entries.
  template <class T>
  Span<T> unmetered_zeros(std::size_t count) {
    T* data = reserve<T>(count);
    for (std::size_t i = 0; i < count; ++i) new (data + i) T();
    return {data, u32(count)};
  }

  template <class T>
  Span<T> copy(const T* source, std::size_t count) {
    if (!count) return {};
    T* data = allocate<T>(count);
    std::uninitialized_copy_n(source, count, data);
    return {data, u32(count)};
  }

  template <class Container>
  auto copy(const Container& source) {
    return copy(source.data(), source.size());
  }

  std::string_view copy_text(std::string_view text) { return {copy(text).data, text.size()}; }

  std::size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  struct Chunk {
    Chunk* before;
    std::size_t size;
    std::atomic<std::size_t> used;
  };

  template <class T>
  T* allocate(std::size_t count) {
    Fuel::take(count * sizeof(T));
    return reserve<T>(count);
  }

  template <class T>
  T* reserve(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= 8);
    const std::size_t size = (count * sizeof(T) + 7) & ~std::size_t(7);
    Chunk* chunk = current_.load(std::memory_order_acquire);
    const std::size_t at = chunk ? claim(*chunk, size) : 0;
    const bool fits = chunk && at + size <= chunk->size;
    return reinterpret_cast<T*>(fits ? reinterpret_cast<char*>(chunk + 1) + at : grow(size));
  }

  static std::size_t claim(Chunk& chunk, std::size_t size) {
    if (kIsShared) return chunk.used.fetch_add(size, std::memory_order_relaxed);
    const std::size_t at = chunk.used.load(std::memory_order_relaxed);
    chunk.used.store(at + size, std::memory_order_relaxed);
    return at;
  }

  // Returns the first `size` bytes of a new chunk.
  char* grow(std::size_t size) {
    const std::size_t wanted = size + std::clamp<std::size_t>(bytes() / 2, 8 << 10, 512 << 10);
    Chunk* chunk = new (::operator new(sizeof(Chunk) + wanted)) Chunk{chunks_.load(), wanted, {size}};
    while (!chunks_.compare_exchange_weak(chunk->before, chunk)) continue;
    current_.store(chunk, std::memory_order_release);
    bytes_.fetch_add(wanted, std::memory_order_relaxed);
    return reinterpret_cast<char*>(chunk + 1);
  }

  std::atomic<Chunk*> chunks_{nullptr}, current_{nullptr};
  std::atomic<std::size_t> bytes_{0};
};

using Arena = BasicArena<false>;
using SharedArena = BasicArena<true>;

}  // namespace maskwright
