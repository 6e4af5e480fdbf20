// Splits: what one terminal state makes of a set of tokens.
//
// Some tokens stay inside the terminal. Others can leave it part of the way through; their remainders are subtrees of
// the one token trie, which the next terminal splits in turn. A split knows no grammar, so all grammars share it.
#pragma once

#include "text/automaton.hpp"
#include "tokens/token_set.hpp"

namespace maskwright {

// No lock: it is immutable.
struct Split {
  TokenSet inside;
  Exits exits;           // without subtrees whose tokens are all inside
  u32 match_length = 0;  // symbols that will do to end the terminal after any token inside
};

const Split* walk_split(const Trie& trie, Automaton& automaton, SharedArena& arena, const Exits& from,
                        const State* state);

}  // namespace maskwright
