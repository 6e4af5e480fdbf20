#include "tokens/splits.hpp"

namespace maskwright {
namespace {

constexpr u32 kLongWalk = 4096;  // nodes

void add(std::vector<std::pair<u32, u32>>& ranges, u32 begin, u32 end) {
  if (begin == end) return;
  if (!ranges.empty() && ranges.back().second == begin) {
    ranges.back().second = end;
  } else {
    ranges.emplace_back(begin, end);
  }
}

}  // namespace

// `before` and `after` are the live states round the node's byte. Returns whether all tokens below are inside.
bool Splitter::walk(u32 index, State* before, State* after) {
  const TrieNode& node = trie_.nodes[index];
  if (++visited_ == kLongWalk) Call::turns_slow();
  const bool is_safe = !(node.groups & ~before->safe) && node.characters <= before->safe_length;
  if (!node.children || is_safe || (before == after && !(node.groups & ~automaton_.loops(before)))) {
    add(inside_, node.begin, node.end);
    return true;
  }
  add(inside_, node.begin, node.own_end);
  bool all = true;
  for (u32 child = node.first_child, end = child + node.children; child < end; ++child) {
    State* next = automaton_.step(after, trie_.bytes[child]);
    if (next != automaton_.dead() && walk(child, after, next)) continue;
    all = false;
    if (after->accepting) exits_.push_back(child);
  }
  return all;
}

const Split* Splitter::split(const Exits& from, State* state) {
  inside_.clear(), exits_.clear(), visited_ = 0;
  for (u32 i = 0; i < from.count; ++i) {
    State* next = automaton_.step(state, from.bytes[i]);
    if (next != automaton_.dead()) walk(from.node(i), state, next);
  }
  if (inside_.empty() && exits_.empty()) return &none_;
  Split* split = arena_.make(Split{keep(inside_), {}});
  split->exits = keep_exits(split);
  return split;
}

void Splitter::price(u32 index, State* before, std::map<u32, Ranges>& by_cost) {
  State* after = automaton_.step(before, trie_.bytes[index]);
  if (after == automaton_.dead()) return;
  if (++visited_ == kLongWalk) Call::turns_slow();
  const TrieNode& node = trie_.nodes[index];
  // A token that ends inside a character is in another state, so only ASCII subtrees are taken whole.
  static const Groups ascii = [] {
    const u32 range[] = {0, 0x7F};
    return groups_within(range, 2);
  }();
  if (before == after && !(node.groups & ~(automaton_.loops(before) & ascii))) {
    return add(by_cost[automaton_.cost(after)], node.begin, node.end);
  }
  if (node.begin != node.own_end) add(by_cost[automaton_.cost(after)], node.begin, node.own_end);
  for (u32 i = 0; i < node.children; ++i) price(node.first_child + i, after, by_cost);
}

const Tiers* Splitter::tiers(const Exits& from, State* state) {
  std::map<u32, Ranges> by_cost;
  visited_ = 0;
  for (u32 i = 0; i < from.count; ++i) price(from.node(i), state, by_cost);
  std::vector<Tier> tiers;
  for (const auto& [cost, ranges] : by_cost) tiers.push_back({cost, keep(ranges)});
  return arena_.make(arena_.copy(tiers));
}

TokenSet Splitter::keep(const Ranges& ranges) {
  const u32* order = trie_.order.data();
  std::size_t count = 0;
  bool ascending = true;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    count += ranges[i].second - ranges[i].first;
    ascending &= i == 0 || ranges[i - 1].second <= ranges[i].first;
  }
  if (count * 12 <= trie_.everything.size()) {  // where setting each bit is as quick as merging all words
    const Span<u32> ids = arena_.zeros<u32>(count);
    u32* next = ids.data;
    for (const auto& [begin, end] : ranges) next = std::copy(order + begin, order + end, next);
    return {{ids.data, ids.size}, false};
  }
  if (ascending && count * 2 > trie_.order.size()) {
    const Span<u32> bits = arena_.copy(trie_.everything);
    u32 at = 0;
    for (const auto& [begin, end] : ranges) {
      for (; at < begin; ++at) clear_bit(bits.data, order[at]);
      at = end;
    }
    for (; at < trie_.order.size(); ++at) clear_bit(bits.data, order[at]);
    return {{bits.data, bits.size}, true};
  }
  const Span<u32> bits = arena_.zeros<u32>(trie_.everything.size());
  for (const auto& [begin, end] : ranges) {
    for (u32 at = begin; at < end; ++at) set_bit(bits.data, order[at]);
  }
  return {{bits.data, bits.size}, true};
}

Exits Splitter::keep_exits(const Split* owner) {
  if (exits_.empty()) return {};
  u32 starts[257] = {};
  for (u32 node : exits_) ++starts[trie_.bytes[node] + 1];
  const Span<u32> nodes = arena_.zeros<u32>(exits_.size());
  const Span<u8> bytes = arena_.zeros<u8>(exits_.size());
  Exits exits{owner, bytes.data, nodes.data, 0, nodes.size, {}};
  for (u32 byte = 0; byte < 256; ++byte) {
    if (starts[byte + 1]) exits.byte_set.add(byte);
    starts[byte + 1] += starts[byte];
    std::fill(bytes.data + starts[byte], bytes.data + starts[byte + 1], u8(byte));
  }
  for (u32 node : exits_) nodes[starts[trie_.bytes[node]]++] = node;
  return exits;
}

}  // namespace maskwright
