// What it costs to finish from each frame. Frames are priced when a budget first asks.
#pragma once

#include "budget/costs.hpp"
#include "parse/frames.hpp"

namespace maskwright {

// Lock: the workspace's mutex. What it is given must outlive it.
class FrameCosts {
 public:
  FrameCosts(const Frames& frames, const Costs& costs, Weights& weights)
      : frames_(frames), costs_(costs), weights_(weights) {}

  u32 of(const Frame* frame) {
    if (frame->id >= entries_.size() || entries_[frame->id].round != kPriced) price(frame);
    return entries_[frame->id].total;
  }

 private:
  static constexpr u64 kPriced = ~u64(0);

  struct Entry {
    u64 round = 0;  // of the pricing that met it last
    u32 own = 0, total = kInfinite;
  };

  void price(const Frame* frame);
  void list_unpriced(const Frame* frame);
  u32 own_cost(const Frame& frame);

  const Frames& frames_;
  const Costs& costs_;
  Weights& weights_;
  Vector<Entry> entries_;  // by id
  u64 round_ = 0;
  Vector<std::pair<const Frame*, bool>> pending_;
  Vector<const Frame*> unpriced_;
};

}  // namespace maskwright
