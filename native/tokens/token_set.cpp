#include "tokens/token_set.hpp"

namespace maskwright {

void TokenUnion::clear() {
  Fuel::spend(ids_.size() / 4);
  if (bits_.empty()) bits_.resize(trie_.everything.size());
  for (const u32 token : ids_) bits_[token / 32] = 0;
  ids_.clear();
  shared_.clear();
}

void TokenUnion::add(const TokenSet& set) {
  Fuel::spend(2 + shared_.size() / 4);
  if (set.dense) {
    auto is_same = [&](const TokenSet& other) { return other.words.data == set.words.data; };
    if (std::none_of(shared_.begin(), shared_.end(), is_same)) shared_.push_back(set);
    return;
  }
  Fuel::spend(set.words.size / 4);
  for (const u32 token : set.words) {
    if (has_bit(bits_.data(), token)) continue;
    ids_.push_back(token);
    set_bit(bits_.data(), token);
  }
}

bool TokenUnion::has_subtree(const TrieNode& node) const {
  for (u32 at = node.begin; at < node.end; ++at) {
    Fuel::spend(1 + shared_.size() / 4);
    const u32 token = at == node.begin ? node.token : trie_.order[at];
    auto has_token = [&](const TokenSet& set) { return has_bit(set.words.data, token); };
    if (!has_bit(bits_.data(), token) && std::none_of(shared_.begin(), shared_.end(), has_token)) return false;
  }
  return true;
}

Span<const TokenSet> TokenUnion::keep(SharedArena& arena) {
  constexpr std::size_t kFewSets = 8;
  Vector<TokenSet> sets = shared_;
  if (sets.size() > kFewSets || ids_.size() * 2 > bits_.size()) {
    const Span<u32> all = arena.copy(bits_);
    for (const TokenSet& set : std::exchange(sets, {{all, true}})) {
      Fuel::spend(all.size / 64);
      for (u32 word = 0; word < all.size; ++word) all[word] |= set.words[word];
    }
  } else if (!ids_.empty()) {
    sets.push_back({arena.copy(ids_), false});
  }
  return arena.copy(sets);
}

TokenSet Stretches::keep(const Trie& trie, SharedArena& arena) const {
  const u32* order = trie.order.data();
  std::size_t count = 0;
  bool ascending = true;
  for (std::size_t i = 0; i < list_.size(); ++i) {
    count += list_[i].end - list_[i].begin;
    ascending &= i == 0 || list_[i - 1].end <= list_[i].begin;
  }
  Fuel::spend(list_.size() + (ascending ? std::min(count, trie.order.size() - count) : count) / 4);

  if (is_sparse(count, trie)) {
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
  each_token(trie, [&](u32 token) { set_bit(bits.data, token); });
  return {bits, true};
}

}  // namespace maskwright
