// What it costs to end a terminal after each token that stays inside it.
//
// The exact answer is a walk of the trie. Three bounds avoid it while there is room to spare. Each is a true upper
// bound or says "unknown", so it makes no difference to a mask which of them is at hand.
#pragma once

#include "budget/endings.hpp"
#include "tokens/store.hpp"

namespace maskwright {

// The most that the endings of some states need.
struct Survey {
  u32 cost = 0, length = 0;
};

// The tokens inside a split, by the ending of the state that they lead to. No lock: it is immutable.
struct Tiers {
  struct Tier {
    u32 cost;
    u64 outcome;
    TokenSet tokens;
  };

  Span<Tier> tiers;
  Survey survey;
  ByteSet overlap;  // bytes that a token reads inside the terminal where it could also have left
};

// Safe on any thread; see tables.hpp. What it is given must outlive it.
class Pricer {
 public:
  Pricer(Store& store, const Stops& stops, SharedArena& arena);

  // For every state that this one can ever become; kInfinite if unknown.
  u32 dearest_ever(const State* state) const;
  // True only if the terminal can end within `room` after every token inside the split.
  bool all_fit(const Exits& from, const State* state, const Split& split, i64 room);
  const Tiers& tiers(const Exits& from, const State* state);
  // Tokens that will do to write one of the state's texts, whichever `texts - 1` of them are ruled out.
  u32 cost_among(const State* state, u64 texts);

  const Speller speller;
  Endings endings;

 private:
  Survey survey(const Exits& from, const State* state, const Split& split);
  Survey explore(const State* state);
  u32 count_among(const State* state, u64 texts);

  Store& store_;
  Automaton& automaton_;
  SharedArena& arena_;
  Memo<const Tiers> tiers_;
  Memo<const Survey> explored_;
  Memo<const u32> among_;
};

}  // namespace maskwright
