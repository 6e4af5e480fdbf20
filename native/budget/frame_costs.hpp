// What it costs to finish from each frame. Frames are priced when a budget first asks.
#pragma once

#include "budget/costs.hpp"
#include "parse/frames.hpp"

namespace maskwright {

// Lock: the workspace's mutex. What it is given must outlive it.
class FrameCosts {
 public:
  // `of_new_item` prices an item that a frame does not require, and may ask for other frames to do so.
  FrameCosts(const Frames& frames, const Costs& costs, Weights& weights, std::function<u32(Frame&)> of_new_item)
      : frames_(frames), costs_(costs), weights_(weights), of_new_item_(std::move(of_new_item)) {}

  u32 of(Frame* frame) {
    if (frame->id >= pricings_.size() || pricings_[frame->id].round != kPriced) price(frame);
    return pricings_[frame->id].total;
  }

 private:
  static constexpr u64 kPriced = ~u64(0);

  struct Pricing {
    u64 round = 0;  // of the pricing that met it last
    u32 total = kInfinite;
  };
  using Unpriced = Vector<std::pair<Frame*, u32>>;  // each with its own cost

  void price(Frame* frame);
  void list_unpriced(Frame* frame, Unpriced& unpriced);
  u32 own_cost(Frame& frame);

  const Frames& frames_;
  const Costs& costs_;
  Weights& weights_;
  const std::function<u32(Frame&)> of_new_item_;
  Vector<Pricing> pricings_;  // by id
  u64 round_ = 0;
  Vector<std::pair<Frame*, bool>> pending_;
  Unpriced spare_list_;  // kept for its memory
};

}  // namespace maskwright
