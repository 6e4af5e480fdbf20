#include "text/partition.hpp"

namespace maskwright {

// Intervals with equal labels are one class.
Partition* Partitions::intern(const std::vector<u32>& starts, const std::vector<u64>& labels) {
  std::unordered_map<u64, u32> numbers;
  std::vector<u32> classes, examples;
  u64 hash = 0;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const auto [entry, is_new] = numbers.emplace(labels[i], u32(numbers.size()));
    if (is_new) examples.push_back(starts[i]);
    classes.push_back(entry->second);
    hash = mix(hash, u64(starts[i]) << 32 | entry->second);
  }
  auto equal = [&](const Partition& other) {
    return std::equal(starts.begin(), starts.end(), other.starts.begin(), other.starts.end()) &&
           std::equal(classes.begin(), classes.end(), other.classes.begin());
  };
  return partitions_.intern(hash, equal, [&] {
    return arena_.make(Partition{0, arena_.copy(starts), arena_.copy(classes), arena_.copy(examples)});
  });
}

Partition* Partitions::of_ranges(Span<const u32> ranges) {
  std::vector<u32> starts = {0};
  std::vector<u64> labels = {0};
  for (u32 i = 0; i < ranges.size; ++i) {
    const u32 start = ranges[i] + (i & 1);
    if (start == starts.back()) starts.pop_back(), labels.pop_back();
    starts.push_back(start);
    labels.push_back(~i & 1);
  }
  return intern(starts, labels);
}

Partition* Partitions::join(Partition* a, Partition* b) {
  if (a == b || b->starts.size == 1) return a;
  if (a->starts.size == 1) return b;
  if (a->hash > b->hash) std::swap(a, b);
  auto make = [&] {
    std::vector<u32> starts;
    std::vector<u64> labels;
    for (u32 i = 0, j = 0, start = 0; start != kInfinite;) {
      starts.push_back(start);
      labels.push_back(u64(a->classes[i]) << 32 | b->classes[j]);
      const u32 next_a = i + 1 < a->starts.size ? a->starts[i + 1] : kInfinite;
      const u32 next_b = j + 1 < b->starts.size ? b->starts[j + 1] : kInfinite;
      start = std::min(next_a, next_b);
      i += next_a == start, j += next_b == start;
    }
    return arena_.make(Joined{0, a, b, intern(starts, labels)});
  };
  return joins_.intern(
                   mix(a->hash, b->hash), [&](const Joined& other) { return other.a == a && other.b == b; }, make)
      ->result;
}

}  // namespace maskwright
