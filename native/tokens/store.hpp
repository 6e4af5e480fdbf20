// The states and splits that matchers on one vocabulary share.
//
// What has been published never changes and is read without a lock. All that is new is made under one mutex.
// Nothing is evicted singly: a store that is full is replaced, and dies when its last matcher has moved on.
#pragma once

#include "tokens/splits.hpp"

namespace maskwright {

// A hash table with one writer at a time and readers that take no lock.
class Published {
 public:
  explicit Published(Arena& arena) : arena_(arena), table_(arena.make(arena.zeros<Entry>(256))) {}

  const void* find(u64 a, u64 b) const {
    const Span<Entry> entries = *table_.load(std::memory_order_acquire);
    for (u64 slot = mix(mix(0, a), b);; ++slot) {
      const Entry& entry = entries[slot & (entries.size - 1)];
      const void* value = entry.value.load(std::memory_order_acquire);
      if (!value || (entry.a == a && entry.b == b)) return value;
    }
  }
  void insert(u64 a, u64 b, const void* value);

 private:
  struct Entry {
    u64 a = 0, b = 0;
    std::atomic<const void*> value{nullptr};
  };
  static void place(Span<Entry> entries, u64 a, u64 b, const void* value);

  Arena& arena_;
  std::atomic<const Span<Entry>*> table_;
  std::size_t count_ = 0;
};

struct Store {
  Store(std::shared_ptr<const Trie> trie, std::size_t cache_bytes);

  const std::shared_ptr<const Trie> trie;
  const u64 id;
  const std::size_t cache_bytes;
  std::mutex mutex;
  Arena arena;
  Automaton automaton;
  Splitter splitter;
  Published starts, splits, tiers, costs;

  // Half the budget, since the store that replaces this one grows while it is still in use.
  bool is_full() const { return arena.bytes() > cache_bytes / 2; }
};

class Vocabulary {
 public:
  Vocabulary(std::shared_ptr<const Trie> trie, std::size_t cache_bytes)
      : trie(std::move(trie)), store_(std::make_shared<Store>(this->trie, cache_bytes)) {}

  // A store that is not full.
  std::shared_ptr<Store> store();
  std::size_t cached_bytes();

  const std::shared_ptr<const Trie> trie;

 private:
  std::mutex mutex_;
  std::shared_ptr<Store> store_;
};

// A store as one grammar uses it, within that grammar's limit on searches. Safe on any thread.
class Terminals {
 public:
  Terminals(std::shared_ptr<Store> store, u32 search_states)
      : trie(*store->trie), dead(store->automaton.dead()), store_(std::move(store)), search_states_(search_states) {}

  // Runs `work(automaton)` under the lock.
  template <class Work>
  auto locked(Work work) const {
    const Lock lock(store_->mutex);
    store_->automaton.terms.allow(search_states_, std::max<std::size_t>(store_->cache_bytes / 2, 64 << 20));
    return work(store_->automaton);
  }

  State* start(const Pattern& pattern, bool escaped) const {
    auto make = [&](Automaton& automaton) { return automaton.start(pattern, escaped); };
    return const_cast<State*>(memoised<State>(store_->starts, pattern.id, escaped, make));
  }
  State* step(State* state, u8 byte) const {
    State* known = state->targets[state->slots[byte]].load(std::memory_order_acquire);
    return known ? known : locked([&](Automaton& automaton) { return automaton.step(state, byte); });
  }
  const ByteSet& first(State* state) const {
    const ByteSet* known = state->first.load(std::memory_order_acquire);
    return *(known ? known : locked([&](Automaton& automaton) { return &automaton.first(state); }));
  }
  u32 cost(State* state) const {
    const u32 known = state->cost.load(std::memory_order_acquire);
    return known ? known - 1 : locked([&](Automaton& automaton) { return automaton.cost(state); });
  }
  // A bound on the cost of any state that a token leads to from this one.
  u32 dearest(State* state) const;
  u32 cost_among(State* state, u64 texts) const;
  const Split& split(const Exits& from, State* state) const;
  const Tiers& tiers(const Exits& from, State* state) const;

  const std::shared_ptr<Store>& store() const { return store_; }

  const Trie& trie;
  State* const dead;

 private:
  template <class T, class Make>
  const T* memoised(Published& table, u64 a, u64 b, Make make) const {
    if (const void* known = table.find(a, b)) return static_cast<const T*>(known);
    return locked([&](Automaton& automaton) -> const T* {
      if (const void* known = table.find(a, b)) return static_cast<const T*>(known);
      const T* made = make(automaton);
      table.insert(a, b, made);
      return made;
    });
  }
  State* clamp(State* state) const;

  std::shared_ptr<Store> store_;
  u32 search_states_;
};

}  // namespace maskwright
