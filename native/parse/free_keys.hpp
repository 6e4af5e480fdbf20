// The automata of free keys.
#pragma once

#include "parse/members.hpp"
#include "text/automaton.hpp"

namespace maskwright {

// Before the next key of an extra.
const State* free_key_start(Automaton& automaton, const Node& key, const Progress& progress);

bool search_free_key(Automaton& automaton, const State* state, const Taken& taken, const Words& words);

// Whether a free key in this state can still become one that is not taken.
inline bool has_free_key(Automaton& automaton, const State* state, const Taken& taken, const Words& words) {
  if (taken.empty() || state->endless || (state->accepting && !taken.ends(words))) return true;
  return search_free_key(automaton, state, taken, words);
}

// Patterns that may match anywhere in a key divide the keys into many extras, and nearly every token stays inside each
// of them. A thread for each would walk the whole vocabulary once for each. So one thread follows all their patterns,
// and which extra the key belongs to is read from its state when it ends.
// No lock: it is immutable.
struct JointKeys {
  static const JointKeys* of(const Members& members, Automaton& automaton, Arena& arena);

  const State* start = nullptr;  // null if there are too few to join
  Span<u32> extras;              // by row of the table, in order
  Span<const u32> table;

  bool has(u32 extra) const { return std::binary_search(extras.begin(), extras.end(), extra); }

  // Calls `visit(extra)` for each that holds a key with this outcome.
  template <class Visit>
  void each_extra(u64 outcome, Visit visit) const {
    Fuel::spend(extras.size / 4);
    for (u32 index = 0; index < extras.size; ++index) {
      if (AtomMeet::at(table, index).holds(outcome)) visit(extras[index]);
    }
  }
};

}  // namespace maskwright
