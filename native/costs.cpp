#include "costs.hpp"

namespace maskwright {

Prices Costs::prices(const Terminals& terminals) const {
  return {[&](const Node& node) {
            State* start = terminals.start(*node.pattern, node.escaped);
            return start == terminals.dead ? kInfinite : terminals.cost(start);
          },
          [&](const Node& node, u64 among) {
            return terminals.cost_among(terminals.start(*node.pattern, node.escaped), among);
          },
          [this](u32 text) { return rest_of_text(text, 0); }, nodes};
}

std::shared_ptr<const Costs> Costs::of(const Program& program, const Terminals& terminals) {
  const Lock lock(program.costs_mutex);
  if (program.costs && program.costs->store_id == terminals.store().id) return program.costs;
  if (program.code.size() + program.texts.size() > 1000) Call::turns_slow();
  auto costs = std::make_shared<Costs>();
  costs->store_id = terminals.store().id;
  for (std::string_view text : program.texts) {
    costs->text_starts.push_back(costs->rests.size());
    const std::vector<u32> fewest = terminals.trie.fewest_tokens(text);
    costs->rests.insert(costs->rests.end(), fewest.begin(), fewest.end());
  }
  program.solve(costs->prices(terminals), costs->nodes);
  costs->sequence_starts.resize(program.nodes.size());
  costs->detours.resize(program.nodes.size());
  for (const Node& node : program.nodes) {
    if (node.kind == Node::kSequence) {
      const std::size_t start = costs->sequence_starts[node.id] = costs->rests.size();
      costs->rests.resize(start + node.items.size + 1);
      for (u32 i = node.items.size; i-- > 0;) {
        costs->rests[start + i] = plus(costs->nodes[node.items[i]->id], costs->rests[start + i + 1]);
      }
    } else if (node.kind == Node::kMembers) {
      u32 dearest = 0;
      for (const Node* value : node.members->values)
        dearest = std::max(dearest, value->possible ? costs->nodes[value->id] : 0);
      const u32 punctuation = plus(costs->nodes[node.members->separator->id], costs->nodes[node.members->infix->id]);
      // With a least count, skipping keys can change which others are needed.
      const bool only_adds = node.least <= node.members->required.size &&
                             std::none_of(node.members->extras.begin(), node.members->extras.end(),
                                          [](const Extra& extra) { return extra.required; });
      costs->detours[node.id] = only_adds ? plus(plus(dearest, node.words.longest), punctuation) : kInfinite;
    }
  }
  return program.costs = costs;
}

}  // namespace maskwright
