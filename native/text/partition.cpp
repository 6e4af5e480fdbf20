#include "text/partition.hpp"

namespace maskwright {

// Intervals with equal labels are one class.
const Partition* Partitions::intern(const Vector<u32>& starts, const Vector<u64>& labels) {
  Fuel::spend(20 + 3 * starts.size());
  Map<u64, u32> numbers;
  Vector<u32> classes, examples;
  classes.reserve(starts.size());
  u64 hash = 0;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const auto [entry, is_new] = numbers.try_emplace(labels[i], u32(numbers.size()));
    if (is_new) examples.push_back(starts[i]);
    classes.push_back(entry->second);
    hash = mix(hash, u64(starts[i]) << 32 | entry->second);
  }
  auto equal = [&](const Partition& other) {
    return are_equal(starts, other.starts) && are_equal(classes, other.classes);
  };
  return partitions_.intern(hash, equal, [&] {
    Partition* partition = arena_.zeros<Partition>(1).data;
    partition->hash = hash;
    partition->starts = arena_.copy(starts);
    partition->classes = arena_.copy(classes);
    partition->examples = arena_.copy(examples);
    return partition;
  });
}

const Partition* Partitions::of_ranges(Span<const u32> ranges) {
  Vector<u32> starts = {0};
  Vector<u64> labels = {0};
  for (u32 i = 0; i < ranges.size; ++i) {
    const bool opens = i % 2 == 0;
    const u32 start = opens ? ranges[i] : ranges[i] + 1;
    if (start != starts.back()) {
      starts.push_back(start);
      labels.emplace_back();
    }
    labels.back() = opens;
  }
  return intern(starts, labels);
}

const Partition* Partitions::join(const Partition* a, const Partition* b) {
  if (a == b || b->starts.size == 1) return a;
  if (a->starts.size == 1) return b;
  if (a->hash > b->hash) std::swap(a, b);
  return joins_.get(address(a), address(b), [&] {
    Vector<u32> starts;
    Vector<u64> labels;
    for (u32 i = 0, j = 0, start = 0; start != kInfinite;) {
      starts.push_back(start);
      labels.push_back(u64(a->classes[i]) << 32 | b->classes[j]);
      const u32 next_a = i + 1 < a->starts.size ? a->starts[i + 1] : kInfinite;
      const u32 next_b = j + 1 < b->starts.size ? b->starts[j + 1] : kInfinite;
      start = std::min(next_a, next_b);
      i += next_a == start;
      j += next_b == start;
    }
    return intern(starts, labels);
  });
}

Span<Partition::Sample> Partitions::samples(const Partition& partition) {
  return *partition.samples.get([&] {
    Fuel::spend(200 + partition.examples.size);
    Vector<Partition::Sample> found;
    Vector<bool> is_found(partition.examples.size);
    auto offer = [&](u32 symbol) {
      const u32 symbol_class = partition.class_of(symbol);
      if (!is_found[symbol_class]) found.push_back({symbol_class, symbol});
      is_found[symbol_class] = true;
    };
    for (const u8 byte : kPlainestFirst) {
      if (byte < 0x80) offer(byte);
    }
    for (const u32 symbol : partition.examples) offer(symbol);
    return arena_.make(arena_.copy(found));
  });
}

}  // namespace maskwright
