#include "tokens/token_set.hpp"

namespace maskwright {

TokenSet Stretches::keep(const Trie& trie, SharedArena& arena) const {
  const u32* order = trie.order.data();
  std::size_t count = 0;
  bool ascending = true;
  for (std::size_t i = 0; i < list_.size(); ++i) {
    count += list_[i].end - list_[i].begin;
    ascending &= i == 0 || list_[i - 1].end <= list_[i].begin;
  }
  Fuel::spend(list_.size() + (ascending ? std::min(count, trie.order.size() - count) : count) / 4);

  const bool is_sparse = count * 12 <= trie.everything.size();  // setting each bit is as quick as merging all words
  if (is_sparse) {
    const Span<u32> ids = arena.zeros<u32>(count);
    u32* next = ids.data;
    for (const auto& [begin, end] : list_) next = std::copy(order + begin, order + end, next);
    return {ids, false};
  }
  if (ascending && count * 2 > trie.order.size()) {
    const Span<u32> bits = arena.copy(trie.everything);
    u32 at = 0;
    for (const auto& [begin, end] : list_) {
      for (; at < begin; ++at) clear_bit(bits.data, order[at]);
      at = end;
    }
    for (; at < trie.order.size(); ++at) clear_bit(bits.data, order[at]);
    return {bits, true};
  }
  const Span<u32> bits = arena.zeros<u32>(trie.everything.size());
  for (const auto& [begin, end] : list_) {
    for (u32 at = begin; at < end; ++at) set_bit(bits.data, order[at]);
  }
  return {bits, true};
}

}  // namespace maskwright
