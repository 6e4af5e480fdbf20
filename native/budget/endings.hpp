// For each terminal state, one short way to end it, and what that costs in tokens.
//
// An ending depends on the term's structure and the vocabulary alone, never on what a store has seen. A plain term's is
// read off its parts, with arithmetic for counts and numerals, so it makes no states. A meet's is searched for. A long
// ending goes by way of checkpoints, at round distances from the end, so the endings of nearby states share their rest.
#pragma once

#include "budget/speller.hpp"
#include "text/automaton.hpp"

namespace maskwright {

// A text or, if `first` is set, that ending so many times and then the `rest`. No lock: it is immutable.
struct Ending {
  u32 cost = 0;    // tokens that will do; kHuge if the vocabulary cannot spell it
  u32 length = 0;  // in symbols
  std::string_view text;
  const Ending* first = nullptr;
  u32 repeats = 0;
  const Ending* rest = nullptr;
  u64 outcome = 0;  // of the term that it ends in

  void append_to(Bytes& bytes) const;
};

// Safe on any thread; see tables.hpp. What it is given must outlive it.
class Endings {
 public:
  Endings(Automaton& automaton, const Speller& speller, SharedArena& arena)
      : automaton_(automaton), terms_(automaton.terms), speller_(speller), arena_(arena), known_(arena) {}

  const Ending& of(const State* live);
  const Ending& of(const Term* live, bool escaped);

 private:
  // The start of an ending, and the term that it leads to if that is not the end.
  struct Leg {
    const Ending* ending;
    const Term* then = nullptr;
  };
  class Builder;

  Leg first_leg(const Term* term, bool escaped);
  Leg through_concat(const Term* term, bool escaped);
  Leg search(const Term* term, bool escaped);
  const Ending* of_union(const Term* term, bool escaped);
  const Ending* of_repeat(const Term* term, bool escaped);
  const Ending* of_partial(const State* state);

  Ending* of_text(std::string_view text, u32 length);
  const Ending* chain(const Ending* first, u32 repeats, const Ending* rest);

  Automaton& automaton_;
  Terms& terms_;
  const Speller& speller_;
  SharedArena& arena_;
  Memo<const Ending> known_;  // by term and escaping, or by partial state
};

}  // namespace maskwright
