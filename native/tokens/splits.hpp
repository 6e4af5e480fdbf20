// Splits: what one terminal state makes of a set of tokens.
//
// Some tokens stay inside the terminal. Others can leave it part of the way through; their remainders are subtrees of
// the one token trie, which the next terminal splits in turn. A split knows no grammar, so all grammars share it.
#pragma once

#include "text/automaton.hpp"
#include "tokens/exit_sets.hpp"
#include "tokens/token_set.hpp"

namespace maskwright {

// No lock: it is immutable.
struct Split {
  TokenSet inside;
  const Exits* exits = nullptr;  // without subtrees whose tokens are all inside
  u32 match_length = 0;          // symbols that will do to end the terminal after any token inside
};

class Store;

const Split* walk_split(Store& store, const Exits& from, const State* state);

}  // namespace maskwright
