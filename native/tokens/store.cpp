#include "tokens/store.hpp"

namespace maskwright {

// The split of the state with its long counts cut short, if no token can tell the two apart.
const Split* Store::shared_split(const Exits& from, const State* state) {
  const Facts& facts = state->term->facts;
  if (!facts.has_long_least && !facts.has_long_most) return own_split(from, state);
  const Clamped clamped = automaton.terms.clamp(state->term);
  const Split* split = own_split(from, automaton.counterpart(state, clamped.term));
  return leaves_room(clamped.most, split->match_length) ? split : own_split(from, state);
}

const Split* Store::own_split(const Exits& from, const State* state) {
  if (const Split* known = state->splits.known(from.identity)) return known;
  const Exits& narrowed = readable(from, automaton.first(state));
  const Split* made = &narrowed == &from ? walk_split(*this, from, state) : own_split(narrowed, state);
  return state->splits.publish(from.identity, made, arena);
}

Span<const u32> Store::without(Groups groups) {
  const u32* bits = without_.get(groups, 0, [&] {
    const Span<u32> tokens = arena.copy(trie.everything);
    sieve.strike_holding(groups, tokens);
    return tokens.data;
  });
  return {bits, u32(trie.everything.size())};
}

const Exits& Store::readable(const Exits& exits, const ByteSet& first) {
  const bool is_every_token = &exits == &trie.start || &exits == &trie.unspaced || &exits == &quoted;
  const Exits* narrowed = is_every_token ? nullptr : exit_sets.narrowed(exits, first);
  return narrowed ? *narrowed : exits;
}

}  // namespace maskwright
