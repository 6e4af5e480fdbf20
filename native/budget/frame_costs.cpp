#include "budget/frame_costs.hpp"

namespace maskwright {

u32 FrameCosts::own_cost(Frame& frame) {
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
    case Frame::kItem:
      if (frame.index >= frame.node->least) return of_new_item_(frame);
      return plus(weight_of_item(*frame.node, frame.index, weights_),
                  weight_after_item(*frame.node, frame.index, weights_));
    default:
      return 0;
  }
}

// Each comes after its continuations, except round the cycles of left recursion.
void FrameCosts::list_unpriced(Frame* start, Unpriced& unpriced) {
  ++round_;
  pricings_.resize(frames_.count());
  pending_.assign(1, {start, false});
  while (!pending_.empty()) {
    Fuel::spend(3);
    const auto [frame, is_expanded] = pending_.back();
    pending_.pop_back();
    if (is_expanded) unpriced.emplace_back(frame, 0);
    if (pricings_[frame->id].round >= round_) continue;
    pricings_[frame->id] = {round_, kInfinite};
    pending_.emplace_back(frame, true);
    frame->each_continuation([&](Frame* next) { pending_.emplace_back(next, false); });
  }
}

void FrameCosts::price(Frame* start) {
  Unpriced unpriced = std::move(spare_list_);
  unpriced.clear();
  list_unpriced(start, unpriced);
  for (auto& [frame, own] : unpriced) own = own_cost(*frame);
  for (bool changed = true; std::exchange(changed, false);) {
    for (const auto& [frame, own] : unpriced) {
      u32 rest = frame->parent ? kInfinite : 0;
      frame->each_continuation([&](Frame* next) {
        Fuel::spend(1);
        rest = std::min(rest, pricings_[next->id].total);
      });
      u32& total = pricings_[frame->id].total;
      changed |= total != plus(own, rest);
      total = plus(own, rest);
    }
  }
  for (const auto& [frame, own] : unpriced) pricings_[frame->id].round = kPriced;
  spare_list_ = std::move(unpriced);
}

}  // namespace maskwright
