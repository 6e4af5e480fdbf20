// Splits: what one terminal state makes of a set of tokens.
//
// Some tokens stay inside the terminal. Others can leave it part of the way through; their remainders are subtrees of
// the one token trie, which the next terminal splits in turn. A split knows no grammar, so all grammars share it.
#pragma once

#include "text/automaton.hpp"

namespace maskwright {

struct TokenSet {
  Span<const u32> words;  // bits, as in a mask, if `dense`; otherwise token ids
  bool dense = false;
};

struct Split {
  TokenSet inside;
  Exits exits;  // without subtrees whose tokens are all inside
};

// The tokens inside a split, by the cost of the state that they end in; the cheapest first.
struct Tier {
  u32 cost;
  TokenSet tokens;
};
using Tiers = Span<Tier>;

class Splitter {
 public:
  Splitter(Arena& arena, const Trie& trie, Automaton& automaton) : arena_(arena), trie_(trie), automaton_(automaton) {}

  const Split* split(const Exits& from, State* state);
  const Tiers* tiers(const Exits& from, State* state);

 private:
  using Ranges = std::vector<std::pair<u32, u32>>;  // in `Trie::order`

  bool walk(u32 node, State* before, State* after);
  void price(u32 node, State* before, std::map<u32, Ranges>& by_cost);
  TokenSet keep(const Ranges& ranges);
  Exits keep_exits(const Split* owner);

  Arena& arena_;
  const Trie& trie_;
  Automaton& automaton_;
  Ranges inside_;
  std::vector<u32> exits_;
  u32 visited_ = 0;
  const Split none_ = {};
};

}  // namespace maskwright
