#include "text/census.hpp"

#include "text/search.hpp"

namespace maskwright {

Census::Census(Automaton& automaton, const State* start, u64 cap, const ByteSet& bytes)
    : automaton_(automaton), cap_(cap), bytes_(bytes) {
  if (start != automaton.dead()) level_.push_back({start, 1});
}

void Census::advance() {
  check_search_states(states_ += level_.size(), "counting the texts of a pattern");
  Vector<Tally> next;
  Map<const State*, std::size_t> places;
  for (const auto& [state, prefixes] : level_) {
    Fuel::spend(60 + 4 * state->decoder->moves.size);
    u32 widths[256] = {};  // by slot
    for (u32 byte = 0; byte < 256; ++byte) widths[state->slots[byte]] += bytes_.has(byte);
    for (u32 slot = 1; slot < state->decoder->moves.size; ++slot) {
      const State* target = widths[slot] ? automaton_.follow(state, slot) : automaton_.dead();
      if (target == automaton_.dead()) continue;
      const auto [place, is_new] = places.try_emplace(target, next.size());
      if (is_new) next.push_back({target, 0});
      u64& total = next[place->second].prefixes;
      total = std::min(cap_, total + prefixes * widths[slot]);
    }
  }
  level_.swap(next);
}

u64 count_texts(Automaton& automaton, const State* start, u64 cap) {
  u64 whole = 0, depth = 0;
  Set<const State*> seen;
  for (Census census(automaton, start, cap); !census.level().empty(); census.advance()) {
    u64 at_least = whole;
    for (const auto& [state, prefixes] : census.level()) {
      if (state->endless) return cap;
      seen.insert(state);
      at_least += prefixes;
      if (state->accepting) whole += prefixes;
    }
    const bool has_cycle = ++depth > seen.size();
    if (at_least >= cap || has_cycle) return cap;
  }
  return whole;
}

Vector<Bytes> list_texts(Automaton& automaton, const State* start) {
  Vector<Bytes> found;
  Vector<std::pair<const State*, Bytes>> pending;
  if (start != automaton.dead()) pending.emplace_back(start, "");
  while (!pending.empty()) {
    Fuel::spend(50);
    const auto [state, text] = std::move(pending.back());
    pending.pop_back();
    if (state->accepting) found.push_back(text);
    for (u32 byte = 256; byte-- > 0;) {
      const State* next = automaton.step(state, byte);
      if (next != automaton.dead()) pending.emplace_back(next, text + char(byte));
    }
  }
  return found;
}

}  // namespace maskwright
