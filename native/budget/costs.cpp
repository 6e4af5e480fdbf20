#include "budget/costs.hpp"

#include <numeric>

namespace maskwright {
namespace {

Vector<bool> counted_parts(const Program& program) {
  Vector<bool> is_part(program.nodes.size());
  Vector<const Node*> pending;
  for (const Node* node : program.nodes) {
    if (node->kind == Node::kCounted) pending.push_back(node);
  }
  while (!pending.empty()) {
    Fuel::spend(1);
    const Node* node = pending.back();
    pending.pop_back();
    if (!is_part[node->id]) pending.insert(pending.end(), node->items.begin(), node->items.end());
    is_part[node->id] = true;
  }
  return is_part;
}

}  // namespace

TokenWeights::TokenWeights(const Costs& costs, Store& store, Pricer& pricer, const Stops& stops)
    : Weights(costs.nodes), costs_(costs), automaton_(store.automaton), pricer_(pricer), stops_(stops) {
  if (!costs.lightest_keys.empty()) lightest_keys = costs.lightest_keys.data();
}

u32 TokenWeights::of_leaf(const Node& node) {
  // Tailoring leaves stop tokens only in sets of their own.
  if (node.kind == Node::kTokens) return stops_.has(node.ids[0].begin) ? 0 : 1;
  return start(node) == automaton_.dead() ? kInfinite : pricer_.endings.of(start(node)).cost;
}

u32 TokenWeights::of_counted(const Node& node) {
  const u32 item = of(node.items[0]);
  if (item <= node.most) return item;
  return node.is_vouched && item != kInfinite ? node.most : kInfinite;
}

Costs::Costs(const Program& program, Store& store, Pricer& pricer, const Stops& stops, bool whole)
    : detours(program.nodes.size()), text_starts_(program.texts.size()), sequence_starts_(program.nodes.size()) {
  const Vector<bool> wanted = whole ? Vector<bool>(program.nodes.size(), true) : counted_parts(program);
  for (const Node* node : program.nodes) {
    if (wanted[node->id]) price_texts(*node, pricer.speller);
  }
  TokenWeights weights(*this, store, pricer, stops);
  solve(program, wanted, weights, nodes);
  lightest_keys.resize(program.texts.size());
  for (const Node* node : program.nodes) {
    if (wanted[node->id] && node->kind == Node::kSequence) price_sequence(*node);
    if (wanted[node->id] && node->kind == Node::kMembers) price_members(*node);
  }
}

void Costs::price_texts(const Node& node, const Speller& speller) {
  for (u32 word = 0; word < node.words.texts.size; ++word) {
    const Vector<u32> rests = speller.costs(node.words.texts[word]);
    text_starts_[node.words.first + word] = rests_.size();
    rests_.insert(rests_.end(), rests.begin(), rests.end());
    detours[node.id] = std::max(detours[node.id], *std::max_element(rests.begin(), rests.end()));
  }
}

void Costs::price_sequence(const Node& node) {
  const std::size_t start = sequence_starts_[node.id] = rests_.size();
  rests_.resize(start + node.items.size + 1);
  for (u32 i = node.items.size; i-- > 0;) rests_[start + i] = plus(nodes[node.items[i]->id], rests_[start + i + 1]);
}

void Costs::price_members(const Node& node) {
  const Members& members = *node.members;
  Fuel::spend(20 * u64(members.values.size));
  auto cost = [&](u32 key) { return plus(rest_of_text(node.words.first + key, 0), nodes[members.values[key]->id]); };
  u32* keys = lightest_keys.data() + node.words.first;
  std::iota(keys, keys + members.values.size, 0);
  std::sort(keys, keys + members.values.size,
            [&](u32 a, u32 b) { return std::pair(cost(a), a) < std::pair(cost(b), b); });

  u32 dearest_value = 0;
  for (const Node* value : members.values) {
    if (value->possible) dearest_value = std::max(dearest_value, nodes[value->id]);
  }
  // Otherwise the choice of a key can change which others are needed, or what free keys cost.
  auto is_required = [](const Extra& extra) { return extra.required; };
  const bool has_demands =
      members.clauses.size || std::any_of(members.extras.begin(), members.extras.end(), is_required);
  const bool least_is_easy =
      node.least <= std::max(members.required.size, 1u) || (!members.ordered && !members.extras.size);
  const u32 punctuation = plus(nodes[members.separator->id], nodes[members.infix->id]);
  u32& detour = detours[node.id];
  detour = !has_demands && least_is_easy ? plus(plus(detour, dearest_value), punctuation) : kInfinite;
}

}  // namespace maskwright
