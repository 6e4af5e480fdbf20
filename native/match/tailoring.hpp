// Rewrites a program for one vocabulary and one set of stop tokens.
//
// Sets of tokens become plain ranges of ids. A stop token ends the reply, so a match may hold one only as its last. To
// that end each node is kept from matching any, and gets a twin that matches just its texts which end in one; the root
// becomes a choice of the two. Pruning then removes every way that would have to go on after a stop, so none is a dead
// end. Most programs name no token, and stay as they are.
#pragma once

#include "match/counts.hpp"

namespace maskwright {

// Whether a terminal of the program may match one of the stop tokens.
bool spells_stop(const Program& program, const Store& store, const Stops& stops);

// Whether the program may have to write a byte whose only token is one of the stop tokens.
bool may_need_stop_byte(const Program& program, const Trie& trie, const Stops& stops);

// The verdicts are on the program that this gives without them. A token that the vocabulary lacks is a GrammarError.
std::shared_ptr<const Program> tailor(const Program& program, Store& store, const Stops& stops,
                                      const CountVerdicts& verdicts = {});

}  // namespace maskwright
