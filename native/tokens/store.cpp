#include "tokens/store.hpp"

namespace maskwright {
namespace {

std::atomic<u64> store_count{0};

u64 key(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

}  // namespace

void Published::place(Span<Entry> entries, u64 a, u64 b, const void* value) {
  for (u64 slot = mix(mix(0, a), b);; ++slot) {
    Entry& entry = entries[slot & (entries.size - 1)];
    if (entry.value.load(std::memory_order_relaxed)) continue;
    entry.a = a, entry.b = b;
    return entry.value.store(value, std::memory_order_release);
  }
}

// A table that is outgrown stays in the arena, since a reader may still be in it.
void Published::insert(u64 a, u64 b, const void* value) {
  Span<Entry> entries = *table_.load(std::memory_order_relaxed);
  if (++count_ * 2 > entries.size) {
    const Span<Entry> larger = arena_.zeros<Entry>(entries.size * std::size_t(4));
    for (const Entry& entry : entries) {
      if (const void* old = entry.value.load(std::memory_order_relaxed)) place(larger, entry.a, entry.b, old);
    }
    table_.store(arena_.make(larger), std::memory_order_release);
    entries = larger;
  }
  place(entries, a, b, value);
}

Store::Store(std::shared_ptr<const Trie> tokens, std::size_t cache_bytes)
    : trie(std::move(tokens)),
      id(++store_count),
      cache_bytes(cache_bytes),
      automaton(arena, *trie),
      splitter(arena, *trie, automaton),
      starts(arena),
      splits(arena),
      tiers(arena),
      costs(arena) {}

std::shared_ptr<Store> Vocabulary::store() {
  const Lock lock(mutex_);
  if (store_->is_full()) store_ = std::make_shared<Store>(trie, store_->cache_bytes);
  return store_;
}

std::size_t Vocabulary::cached_bytes() {
  const Lock lock(mutex_);
  return store_->arena.bytes();
}

State* Terminals::clamp(State* state) const {
  if (!state->term->has_long_least && !state->term->has_long_most) return state;
  State* known = state->clamped.load(std::memory_order_acquire);
  return known ? known : locked([&](Automaton& automaton) { return automaton.clamp(state); });
}

const Split& Terminals::split(const Exits& from, State* state) const {
  const bool whole = &from == &trie.start;
  if (whole) {
    if (const Split* known = state->whole_split.load(std::memory_order_acquire)) return *known;
  }
  State* twin = clamp(state);
  auto make = [&](Automaton&) { return store_->splitter.split(from, twin); };
  const Split* split = memoised<Split>(store_->splits, key(from.identity), key(twin), make);
  if (whole) state->whole_split.store(split, std::memory_order_release);
  return *split;
}

const Tiers& Terminals::tiers(const Exits& from, State* state) const {
  // A greatest count that is dropped leaves a plain term's cheapest endings as they are. Other clamping does not.
  if (state->term->plain && !state->term->has_long_least) state = clamp(state);
  auto make = [&](Automaton&) { return store_->splitter.tiers(from, state); };
  return *memoised<Tiers>(store_->tiers, key(from.identity), key(state), make);
}

u32 Terminals::dearest(State* state) const {
  constexpr u32 kWidest = 6;  // bytes of a symbol, as in \u0000
  const Term& term = *state->term;
  if (term.plain) return plus(times(term.reach, term.narrow ? 1 : kWidest), kWidest);
  if (!term.has_long_most) return times(plus(term.upper, 1), kWidest);
  // Each count is a state of its own, too many to price. A searched ending need not be the shortest, so it is given
  // room to be twice as long.
  const u32 reach = locked([&](Automaton& automaton) { return automaton.terms.reach_without_most(state->term); });
  return times(plus(std::min(term.upper, times(plus(reach, 8), 2)), 1), kWidest);
}

u32 Terminals::cost_among(State* state, u64 texts) const {
  auto make = [&](Automaton& automaton) { return store_->arena.make(automaton.cost_among(state, texts)); };
  return *memoised<u32>(store_->costs, key(state), texts, make);
}

}  // namespace maskwright
