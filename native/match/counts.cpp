#include "match/counts.hpp"

#include "match/masker.hpp"

namespace maskwright {

bool judge_counts(const Program& program, Store& store, Pricer& pricer, const Stops& stops, const Costs& costs,
                  CountVerdicts& verdicts) {
  Vector<const Node*> doubtful;
  for (const Node* node : program.nodes) {
    const bool is_too_dear = node->kind == Node::kCounted && node->possible && costs.nodes[node->id] == kInfinite;
    if (is_too_dear) doubtful.push_back(node);
  }
  if (doubtful.empty()) return false;

  Parser parser(program, store, stops);
  Budget budget(parser, pricer, costs);
  Masker masker(parser, &budget);
  Vector<u32> row(store.trie.everything.size());
  const std::size_t vouched_before = verdicts.vouched.size();
  for (const Node* node : doubtful) {
    if (costs.nodes[node->items[0]->id] == kInfinite || !node->most) continue;
    masker.fill(*parser.frames.start(*node->items[0]), node->most - 1, false, span_of(row));
    for (const u32 stop : stops.ids()) {
      if (stop / 32 < row.size()) clear_bit(row.data(), stop);
    }
    if (std::any_of(row.begin(), row.end(), [](u32 word) { return word; })) verdicts.vouched.push_back(node->id);
  }
  // One that has just been vouched for may make room in another that holds it.
  if (verdicts.vouched.size() > vouched_before) return true;
  for (const Node* node : doubtful) verdicts.forbidden.push_back(node->id);
  return true;
}

}  // namespace maskwright
