// What each part of a program costs in tokens, for replies that must finish within a budget.
//
// A cost is the length of a known way to finish whose tokens do not straddle leaves. Costs therefore add up, and
// wherever a reply stands at a cost above 0, some token leads to a smaller one. A reply that only ever takes tokens
// after which the cost fits in what is left cannot be cut short.
#pragma once

#include "parse/program.hpp"
#include "tokens/store.hpp"

namespace maskwright {

struct Costs {
  static std::shared_ptr<const Costs> of(const Program& program, const Terminals& terminals);

  Prices prices(const Terminals& terminals) const;
  // Of a text from some byte on.
  u32 rest_of_text(u32 text, u32 depth) const { return rests[text_starts[text] + depth]; }
  // Of a sequence from some item on.
  u32 rest_of_sequence(const Node& node, u32 index) const { return rests[sequence_starts[node.id] + index]; }

  u64 store_id = 0;
  std::vector<u32> nodes;
  std::vector<u32> detours;        // by members node: the most that choosing a declared key can add to the cost
  std::vector<u32> cheapest_keys;  // see `Prices`
  std::vector<u32> rests;
  std::vector<std::size_t> text_starts, sequence_starts;

 private:
  void rank_keys(const Node& node);
};

}  // namespace maskwright
