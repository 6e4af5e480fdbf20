#include "budget/costs.hpp"

#include <numeric>

namespace maskwright {

Prices Costs::prices(const Terminals& terminals) const {
  return {[&](const Node& node) {
            State* start = terminals.start(*node.pattern, node.escaped);
            return start == terminals.dead ? kInfinite : terminals.cost(start);
          },
          [&](const Node& node, u64 among) {
            return terminals.cost_among(terminals.start(*node.pattern, node.escaped), among);
          },
          [this](u32 text) { return rest_of_text(text, 0); }, nodes,
          cheapest_keys.empty() ? nullptr : cheapest_keys.data()};
}

void Costs::rank_keys(const Node& node) {
  const Members& members = *node.members;
  auto cost = [&](u32 key) { return plus(rest_of_text(node.words.first + key, 0), nodes[members.values[key]->id]); };
  u32* keys = cheapest_keys.data() + node.words.first;
  std::iota(keys, keys + members.values.size, 0);
  std::stable_sort(keys, keys + members.values.size, [&](u32 a, u32 b) { return cost(a) < cost(b); });

  u32 dearest = 0;
  for (const Node* value : members.values) dearest = std::max(dearest, value->possible ? nodes[value->id] : 0);
  // Otherwise the choice of a key can change which others are needed, or what free keys cost.
  const bool only_adds =
      !members.clauses.size &&
      std::none_of(members.extras.begin(), members.extras.end(), [](const Extra& extra) { return extra.required; }) &&
      (node.least <= std::max(members.required.size, 1u) || (!members.ordered && !members.extras.size));
  const u32 punctuation = plus(nodes[members.separator->id], nodes[members.infix->id]);
  detours[node.id] = only_adds ? plus(plus(dearest, node.words.longest), punctuation) : kInfinite;
}

std::shared_ptr<const Costs> Costs::of(const Program& program, const Terminals& terminals) {
  const Lock lock(program.costs_mutex);
  if (program.costs && program.costs->store_id == terminals.store()->id) return program.costs;
  if (program.code.size() + program.texts.size() > 1000) Call::turns_slow();
  auto costs = std::make_shared<Costs>();
  costs->store_id = terminals.store()->id;
  for (std::string_view text : program.texts) {
    costs->text_starts.push_back(costs->rests.size());
    const std::vector<u32> fewest = terminals.trie.fewest_tokens(text);
    costs->rests.insert(costs->rests.end(), fewest.begin(), fewest.end());
  }
  program.solve(costs->prices(terminals), costs->nodes);
  costs->sequence_starts.resize(program.nodes.size());
  costs->detours.resize(program.nodes.size());
  costs->cheapest_keys.resize(program.texts.size());
  for (const Node& node : program.nodes) {
    if (node.kind == Node::kSequence) {
      const std::size_t start = costs->sequence_starts[node.id] = costs->rests.size();
      costs->rests.resize(start + node.items.size + 1);
      for (u32 i = node.items.size; i-- > 0;) {
        costs->rests[start + i] = plus(costs->nodes[node.items[i]->id], costs->rests[start + i + 1]);
      }
    } else if (node.kind == Node::kMembers) {
      costs->rank_keys(node);
    }
  }
  return program.costs = costs;
}

}  // namespace maskwright
