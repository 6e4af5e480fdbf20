// Which counted nodes a vocabulary can match within their counts. Nothing outside them need be priced, so the others
// must be pruned before a reply starts.
#pragma once

#include "budget/costs.hpp"

namespace maskwright {

// Of counted nodes that cost more than their count, by id.
struct CountVerdicts {
  Vector<u32> forbidden;  // No way to match them is known.
  Vector<u32> vouched;    // Some first token leaves a way that fits, as when one token is a whole word of a pattern.
};

// Judges those whose verdict waits for no other. Returns false if there was none.
bool judge_counts(const Program& program, Store& store, Pricer& pricer, const Stops& stops, const Costs& costs,
                  CountVerdicts& verdicts);

}  // namespace maskwright
