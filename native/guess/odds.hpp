// Weights of the bytes that may come next in a reply.
#pragma once

#include "base/memory.hpp"

namespace maskwright {

// The bytes of classes that are too wide to choose from share one entry, and so does the end of the reply.
// No lock: it lasts for one call.
class Odds {
 public:
  static constexpr u32 kOther = 256;
  struct Entry {
    u32 byte;
    float weight;
  };

  void clear() { entries_.clear(); }
  void add(u32 byte, float weight) {
    Fuel::spend(1 + entries_.size() / 8);
    const auto known = std::find_if(entries_.begin(), entries_.end(), [&](Entry it) { return it.byte == byte; });
    (known == entries_.end() ? entries_.emplace_back(Entry{byte, 0}) : *known).weight += weight;
  }
  // Multiplies the weight of each byte by `factor(byte)`.
  template <class Factor>
  void adjust(Factor factor) {
    for (Entry& entry : entries_) entry.weight *= entry.byte == kOther ? 1 : factor(u8(entry.byte));
  }
  float total() const {
    float sum = 0;
    for (const Entry& entry : entries_) sum += entry.weight;
    return sum;
  }
  void scale_to(float wanted) {
    const float sum = total();
    for (Entry& entry : entries_) entry.weight *= sum > 0 ? wanted / sum : 0;
  }
  // The likeliest byte, and of equals the lowest. `kOther` with no weight if there is none.
  Entry best() const {
    Entry best{kOther, 0};
    for (const Entry& entry : entries_) {
      const bool is_better = entry.weight > best.weight || (entry.weight == best.weight && entry.byte < best.byte);
      if (entry.byte != kOther && is_better) best = entry;
    }
    return best;
  }

 private:
  Vector<Entry> entries_;
};

}  // namespace maskwright
