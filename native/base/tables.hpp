// Ways to remember a result that several threads may work out at once.
//
// Readers take no lock. A thread that finds nothing computes the result without one, and then publishes it. If another
// thread was quicker, the first result wins and both go on with that. What is published never changes.
#pragma once

#include <optional>

#include "base/locks.hpp"
#include "base/memory.hpp"

namespace maskwright {

// One pointer that is set on first use. No lock.
template <class T>
class Lazy {
 public:
  T* known() const { return value_.load(std::memory_order_acquire); }

  T* publish(T* made) const {
    T* first = nullptr;
    return value_.compare_exchange_strong(first, made, std::memory_order_acq_rel) ? made : first;
  }

  template <class Make>
  T* get(Make make) const {
    T* value = known();
    return value ? value : publish(make());
  }

 private:
  mutable std::atomic<T*> value_{nullptr};
};

// An open-addressed table of `Slot`s, each with `is_used()`, `hash()` and `take_over(slot)`. One that is outgrown stays
// in the arena, since a reader may still be in it. In a shared arena, writers hold the PublishLock.
template <class Slot, bool kIsShared>
class Table {
 public:
  explicit Table(BasicArena<kIsShared>& arena) : arena_(arena) {}

  // Returns the first result of `probe(slot)` that is not null, on the slots from the hash's to the next unused one.
  template <class Probe>
  auto find(u64 hash, Probe probe) const -> decltype(probe(std::declval<const Slot&>())) {
    const Span<Slot>* table = table_.load(std::memory_order_acquire);
    for (u64 at = hash; table; ++at) {
      const Slot& slot = table->data[at & (table->size - 1)];
      if (!slot.is_used()) break;
      if (const auto found = probe(slot)) return found;
    }
    return nullptr;
  }

  // Adds `entry` unless the probe finds its equal. Returns what the probe finds then.
  template <class Probe>
  auto insert(const Slot& entry, Probe probe) {
    Fuel::take(kSlotsPerEntry * sizeof(Slot));
    std::optional<PublishLock> lock;
    if (kIsShared) lock.emplace();
    if (const auto earlier = find(entry.hash(), probe)) return earlier;
    const Span<Slot>* table = table_.load(std::memory_order_relaxed);
    if (!table || count_ * 2 >= table->size) table = grow(table);
    place(*table, entry);
    ++count_;
    return probe(entry);
  }

 private:
  static constexpr std::size_t kFirstSize = 16, kSlotsPerEntry = 6;  // on average, with the outgrown tables

  static void place(Span<Slot> table, const Slot& entry) {
    u64 at = entry.hash();
    while (table[at & (table.size - 1)].is_used()) ++at;
    table[at & (table.size - 1)].take_over(entry);
  }

  const Span<Slot>* grow(const Span<Slot>* old) {
    Span<Slot>* larger = arena_.template unmetered_zeros<Span<Slot>>(1).data;
    *larger = arena_.template unmetered_zeros<Slot>(old ? old->size * std::size_t(2) : kFirstSize);
    for (const Slot& slot : old ? *old : Span<Slot>()) {
      if (slot.is_used()) place(*larger, slot);
    }
    table_.store(larger, std::memory_order_release);
    return larger;
  }

  BasicArena<kIsShared>& arena_;
  std::atomic<const Span<Slot>*> table_{nullptr};
  std::size_t count_ = 0;
};

// A set of arena objects, each with a `hash`, that are found by their content.
template <class T, bool kIsShared = true>
class Interner {
 public:
  explicit Interner(BasicArena<kIsShared>& arena) : table_(arena) {}

  // `make` returns an object with this hash, for which `equal` holds.
  template <class Equal, class Make>
  const T* intern(u64 hash, Equal equal, Make make) {
    auto probe = [&](const Slot& slot) {
      const T* object = slot.object.load(std::memory_order_relaxed);
      return object->hash == hash && equal(*object) ? object : nullptr;
    };
    const T* known = table_.find(hash, probe);
    return known ? known : table_.insert(Slot{{make()}}, probe);
  }

 private:
  struct Slot {
    std::atomic<const T*> object{nullptr};

    bool is_used() const { return object.load(std::memory_order_acquire); }
    u64 hash() const { return object.load(std::memory_order_relaxed)->hash; }
    void take_over(const Slot& other) {
      object.store(other.object.load(std::memory_order_relaxed), std::memory_order_release);
    }
  };

  Table<Slot, kIsShared> table_;
};

// Pointers, by a key of two words.
template <class T, bool kIsShared = true>
class Memo {
 public:
  explicit Memo(BasicArena<kIsShared>& arena) : table_(arena) {}

  T* known(u64 a, u64 b) const { return table_.find(hash_of(a, b), Probe{a, b}); }
  T* publish(u64 a, u64 b, T* made) { return table_.insert(Slot{a, b, {made}}, Probe{a, b}); }

  template <class Make>
  T* get(u64 a, u64 b, Make make) {
    T* value = known(a, b);
    return value ? value : publish(a, b, make());
  }

 private:
  static u64 hash_of(u64 a, u64 b) { return mix(mix(0, a), b); }

  struct Slot {
    u64 a = 0, b = 0;
    std::atomic<T*> value{nullptr};

    bool is_used() const { return value.load(std::memory_order_acquire); }
    u64 hash() const { return hash_of(a, b); }
    void take_over(const Slot& other) {
      a = other.a;
      b = other.b;
      value.store(other.value.load(std::memory_order_relaxed), std::memory_order_release);
    }
  };
  struct Probe {
    u64 a, b;
    T* operator()(const Slot& slot) const {
      return slot.a == a && slot.b == b ? slot.value.load(std::memory_order_relaxed) : nullptr;
    }
  };

  Table<Slot, kIsShared> table_;
};

// Pointers by an address, kept on the object that they are about. It is a tree that branches on the address's hash, so
// it takes memory only for its entries, and never has to be copied. No lock.
template <class T>
class Notes {
 public:
  T* known(const void* key) const {
    const Entry* entry = root_.known();
    for (u64 path = mix(0, address(key)); entry && entry->key != key; path /= kBranches) {
      entry = entry->below[path % kBranches].known();
    }
    return entry ? entry->value : nullptr;
  }

  T* publish(const void* key, T* made, SharedArena& arena) const {
    Entry* added = arena.zeros<Entry>(1).data;
    added->key = key;
    added->value = made;
    auto add = [&] { return added; };
    const Entry* entry = root_.get(add);
    for (u64 path = mix(0, address(key)); entry->key != key; path /= kBranches) {
      entry = entry->below[path % kBranches].get(add);
    }
    return entry->value;
  }

 private:
  static constexpr u32 kBranches = 4;

  struct Entry {
    const void* key;
    T* value;
    Lazy<const Entry> below[kBranches];
  };

  Lazy<const Entry> root_;
};

// Pairs of words, of which the first is not 0, for the length of one search. No lock: it has one owner.
class PairSet {
 public:
  // Returns whether the pair is new.
  bool add(u64 a, u64 b) {
    if (count_ * 2 >= slots_.size()) grow();
    const bool is_new = place({a, b});
    count_ += is_new;
    return is_new;
  }

 private:
  using Pair = std::pair<u64, u64>;

  bool place(const Pair& pair) {
    for (u64 at = mix(mix(0, pair.first), pair.second);; ++at) {
      Pair& slot = slots_[at & (slots_.size() - 1)];
      if (slot == pair) return false;
      if (slot.first) continue;
      slot = pair;
      return true;
    }
  }

  void grow() {
    for (const Pair& pair : std::exchange(slots_, Vector<Pair>(std::max<std::size_t>(32, 4 * slots_.size())))) {
      if (pair.first) place(pair);
    }
  }

  Vector<Pair> slots_;
  std::size_t count_ = 0;
};

}  // namespace maskwright
