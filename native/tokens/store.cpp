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
  return splits_.get(address(from.identity), address(state),
                     [&] { return walk_split(trie, automaton, arena, from, state); });
}

}  // namespace maskwright
