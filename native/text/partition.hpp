// Partitions of the symbols into classes that a term cannot tell apart. A term has one derivative per class.
#pragma once

#include <unordered_map>

#include "text/groups.hpp"

namespace maskwright {

struct Decoder;

struct Partition {
  u64 hash = 0;
  Span<u32> starts;                 // of intervals; the first is 0
  Span<u32> classes;                // of each interval, numbered as they first occur
  Span<u32> examples;               // a symbol of each class
  const Decoder* decoders[2] = {};  // plain and escaped; made on first use

  u32 interval_of(u32 symbol) const {
    return u32(std::upper_bound(starts.begin(), starts.end(), symbol) - starts.begin()) - 1;
  }
  u32 class_of(u32 symbol) const { return classes[interval_of(symbol)]; }
};

class Partitions {
 public:
  explicit Partitions(Arena& arena) : arena_(arena) {}

  // Inside and outside of inclusive ranges.
  Partition* of_ranges(Span<const u32> ranges);
  // The coarsest partition that refines both.
  Partition* join(Partition* a, Partition* b);

 private:
  struct Joined {
    u64 hash;
    Partition *a, *b, *result;
  };

  Partition* intern(const std::vector<u32>& starts, const std::vector<u64>& labels);

  Arena& arena_;
  Interner<Partition> partitions_;
  Interner<Joined> joins_;
};

}  // namespace maskwright
