// Partitions of the symbols into classes that a term cannot tell apart. A term has one derivative per class.
#pragma once

#include "base/tables.hpp"
#include "text/alphabet.hpp"

namespace maskwright {

struct Decoder;

// No lock: it is immutable but for its lazy fields.
struct Partition {
  struct Sample {
    u32 symbol_class, symbol;
  };

  u64 hash = 0;
  Span<u32> starts;    // of intervals; the first is 0
  Span<u32> classes;   // of each interval, numbered as they first occur
  Span<u32> examples;  // a symbol of each class

  Lazy<const Decoder> decoders[2];  // plain and escaped
  Lazy<const Span<Sample>> samples;

  u32 interval_of(u32 symbol) const {
    return u32(std::upper_bound(starts.begin(), starts.end(), symbol) - starts.begin()) - 1;
  }
  u32 class_of(u32 symbol) const { return classes[interval_of(symbol)]; }
};

// Safe on any thread; see tables.hpp.
class Partitions {
 public:
  explicit Partitions(SharedArena& arena) : arena_(arena), partitions_(arena), joins_(arena) {}

  // Inside and outside of inclusive ranges.
  const Partition* of_ranges(Span<const u32> ranges);
  // The coarsest partition that refines both.
  const Partition* join(const Partition* a, const Partition* b);
  // The plainest symbol of each class, the plainest of them first.
  Span<Partition::Sample> samples(const Partition& partition);

 private:
  const Partition* intern(const Vector<u32>& starts, const Vector<u64>& labels);

  SharedArena& arena_;
  Interner<Partition> partitions_;
  Memo<const Partition> joins_;
};

}  // namespace maskwright
