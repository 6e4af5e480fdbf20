// The states and splits that matchers on one vocabulary share. Nothing is evicted singly: a full store is replaced.
#pragma once

#include "tokens/splits.hpp"

namespace maskwright {

// Safe on any thread; see tables.hpp. The trie must outlive it.
class Store {
 public:
  explicit Store(const Trie& trie) : trie(trie), automaton(arena, trie.alphabet), splits_(arena) {}

  const Split& split(const Exits& from, const State* state) {
    if (&from != &trie.start) return *shared_split(from, state);
    return *state->whole_split.get([&] { return shared_split(from, state); });
  }
  // Whether a greatest length leaves room for any token, and then for a match of this length.
  bool leaves_room(u32 most, u32 match_length) const {
    return plus(plus(trie.alphabet.longest_token, Terms::kShortLength), match_length) <= most;
  }

  const Trie& trie;
  SharedArena arena;
  Automaton automaton;

 private:
  const Split* shared_split(const Exits& from, const State* state);
  const Split* own_split(const Exits& from, const State* state);

  Memo<const Split> splits_;
};

}  // namespace maskwright
