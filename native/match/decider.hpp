// Decides tokens one by one with the parser, for a mask that splits could not settle.
//
// It walks the trie, so tokens share their prefixes, and positions are interned, so a loop of the grammar costs one
// look-up a byte. Ambiguity stays polynomial here, where the ways through splits would multiply.
#pragma once

#include "budget/budget.hpp"

namespace maskwright {

// Sets the bits of the `undecided` tokens that can follow the position and fit. Bits that are set stay so.
// `all` is every token as the position reads it, and the position has begun its token. `budget` may be null.
void decide(Parser& parser, Budget* budget, const Position& position, Room room, const Exits& all,
            const Stretches& undecided, u32* row);

}  // namespace maskwright
