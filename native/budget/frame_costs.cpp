#include "budget/frame_costs.hpp"

namespace maskwright {

u32 FrameCosts::own_cost(const Frame& frame) {
  assert(frame.kind != Frame::kUnknown);
  switch (frame.kind) {
    case Frame::kEnter:
      return weights_.of(frame.node);
    case Frame::kSequence:
      return costs_.rest_of_sequence(*frame.node, frame.index);
    case Frame::kRepeat:
      return times(weights_.of(frame.node->items[0]), shortfall(frame.node->least, frame.index));
    case Frame::kBetween:
    case Frame::kKey:
      return weight_to_close(*frame.progress, weights_, frame.kind == Frame::kKey);
    default:
      return 0;
  }
}

// Each comes after its continuations, except round the cycles of left recursion.
void FrameCosts::list_unpriced(const Frame* start) {
  unpriced_.clear();
  pending_.assign(1, {start, false});
  while (!pending_.empty()) {
    Fuel::spend(3);
    const auto [frame, is_expanded] = pending_.back();
    pending_.pop_back();
    Entry& entry = entries_[frame->id];
    if (is_expanded) unpriced_.push_back(frame);
    if (entry.round >= round_) continue;
    entry = {round_, own_cost(*frame), kInfinite};
    pending_.emplace_back(frame, true);
    frame->each_continuation([&](const Frame* next) { pending_.emplace_back(next, false); });
  }
}

void FrameCosts::price(const Frame* start) {
  ++round_;
  entries_.resize(frames_.count());
  list_unpriced(start);
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Frame* frame : unpriced_) {
      u32 rest = frame->parent ? kInfinite : 0;
      frame->each_continuation([&](const Frame* next) {
        Fuel::spend(1);
        rest = std::min(rest, entries_[next->id].total);
      });
      Entry& entry = entries_[frame->id];
      changed |= std::exchange(entry.total, plus(entry.own, rest)) != plus(entry.own, rest);
    }
  }
  for (const Frame* frame : unpriced_) entries_[frame->id].round = kPriced;
}

}  // namespace maskwright
