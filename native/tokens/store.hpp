// The states and splits that matchers on one vocabulary share. Nothing is evicted singly: a full store is replaced.
#pragma once

#include "tokens/sieve.hpp"
#include "tokens/splits.hpp"

namespace maskwright {

struct Place;

// Safe on any thread; see tables.hpp. What it is given must outlive it.
class Store {
 public:
  Store(const Trie& trie, const Sieve& sieve)
      : trie(trie),
        sieve(sieve),
        quoted(trie.start),
        automaton(arena, trie.alphabet),
        exit_sets(trie, arena),
        places(arena),
        without_(arena) {
    quoted.identity = &quoted;
  }

  const Split& split(const Exits& from, const State* state) {
    if (&from != &trie.start) return *shared_split(from, state);
    return *state->whole_split.get([&] { return shared_split(from, state); });
  }
  // Of every token, for an escaped state that only a quote can follow. Exits that start otherwise may be left out.
  const Split& quoted_split(const State* state) {
    return *state->quoted_split.get([&] { return shared_split(quoted, state); });
  }
  // The tokens that hold no character of the groups, as bits.
  Span<const u32> without(Groups groups);
  // A set that is as good as the exits to what can start only with these bytes, and that more readers will share.
  const Exits& readable(const Exits& exits, const ByteSet& first);
  // Whether a greatest length leaves room for any token, and then for a match of this length.
  bool leaves_room(u32 most, u32 match_length) const {
    return plus(plus(trie.alphabet.longest_token, Terms::kShortLength), match_length) <= most;
  }

  const Trie& trie;
  const Sieve& sieve;
  Exits quoted;  // every token, as `quoted_split` sees them
  SharedArena arena;
  Automaton automaton;
  ExitSets exit_sets;
  Memo<const Place> places;  // by program, node and count; see match/summaries.hpp

 private:
  const Split* shared_split(const Exits& from, const State* state);
  const Split* own_split(const Exits& from, const State* state);

  Memo<const u32> without_;
};

}  // namespace maskwright
