// The least weight of a match of each node, given what the leaves weigh. Pruning weighs whether a leaf is empty, and
// budgets weigh its tokens.
#pragma once

#include "parse/members.hpp"

namespace maskwright {

class Weights {
 public:
  // `nodes` is by id, and is what `solve` fills.
  explicit Weights(const Vector<u32>& nodes) : nodes_(nodes) {}

  u32 of(const Node* node) const { return nodes_[node->id]; }
  virtual u32 of_leaf(const Node& terminal_or_tokens) = 0;
  virtual u32 of_text(u32 text) = 0;
  // Enough for a text of the terminal, whichever `among - 1` of them are taken.
  virtual u32 of_free_key(const Node& terminal, const Progress& progress, u64 among) = 0;
  virtual u32 of_counted(const Node& node) = 0;

  // If known: from each `Words::first` on, a members node's keys from the lightest member to the heaviest.
  const u32* lightest_keys = nullptr;

 protected:
  ~Weights() = default;

 private:
  const Vector<u32>& nodes_;
};

// Fills `nodes` with a least fixed point, for the nodes that are `wanted`. All that those refer to must be wanted too.
void solve(const Program& program, const Vector<bool>& wanted, Weights& weights, Vector<u32>& nodes);

// Of the lightest members that would let it close. If `opened`, the separator is written and a member must follow.
u32 weight_to_close(const Progress& progress, Weights& weights, bool opened);

// Of one item that a distinct node requires. From the second on, it must do whichever items have come.
u32 weight_of_item(const Node& distinct, u32 index, Weights& weights);
// Of the items that it requires after this one, with their separators.
u32 weight_after_item(const Node& distinct, u32 index, Weights& weights);

}  // namespace maskwright
