#include "match/lattice.hpp"

namespace maskwright {
namespace {

bool repeats_at_will(const Program& program, const Node& node, bool looks_through_choice = true) {
  const Span<const u32> parents = program.parents(node);
  Fuel::spend(parents.size);
  return !parents.empty() && std::all_of(parents.begin(), parents.end(), [&](u32 id) {
    const Node& parent = *program.nodes[id];
    if (parent.kind == Node::kChoice) return looks_through_choice && repeats_at_will(program, parent, false);
    return parent.kind == Node::kRepeat && parent.least <= 1 && parent.most == kInfinite;
  });
}

}  // namespace

void Lattice::run(const Node& node, u32 begin, const std::function<void(const Reached&)>& visit) {
  const Trie& trie = parser.store.trie;
  Vector<Reached> ahead = {{begin, *parser.frames.start(node)}};  // the nearest last
  while (!ahead.empty()) {
    const Reached here = ahead.back();
    ahead.pop_back();
    visit(here);
    auto take = [&](u32 length, Span<const u32> tokens) {
      for (const u32 token : tokens) {
        Fuel::spend(5);
        const Reached next{here.offset + length, parser.after_token(here.position, token, false)};
        if (!next.position.is_live()) continue;
        auto is_further = [&](const Reached& other) { return other.offset > next.offset; };
        const auto place = std::partition_point(ahead.begin(), ahead.end(), is_further);
        if (place != ahead.end() && place->offset == next.offset) {
          place->position = parser.unite(place->position, next.position);
        } else {
          ahead.insert(place, next);
        }
      }
    };
    trie.each_prefix(text.substr(here.offset), take);
    trie.each_control_prefix(text.substr(here.offset), take);
  }
}

bool Lattice::can_end(const Reached& reached) {
  if (parser.can_stop(reached.position)) return true;
  auto ends_it = [&](u32 stop) { return parser.can_stop(parser.after_token(reached.position, stop, false)); };
  return reached.offset == text.size() && std::any_of(parser.stops.ids().begin(), parser.stops.ids().end(), ends_it);
}

ByteSet Lattice::next_bytes(const Position& position) {
  const Trie& trie = parser.store.trie;
  ByteSet bytes;
  for (const u32 token : trie.order) {
    Fuel::spend(1);
    const u8 first = (trie.is_control(token) ? trie.alphabet.text_of(trie.symbol(token)) : trie.spelling(token))[0];
    if (!bytes.has(first) && parser.after_token(position, token, false).is_live()) bytes.add(first);
  }
  return bytes;
}

Verdict judge(Lattice& lattice, bool wants_expected) {
  Lattice::Reached furthest{};
  lattice.run(*lattice.parser.program.root, 0, [&](const Lattice::Reached& reached) {
    const bool is_inside_character =
        reached.offset < lattice.text.size() && (lattice.text[reached.offset] & 0xC0) == 0x80;
    if (!is_inside_character) furthest = reached;
  });
  Verdict verdict{furthest.offset, lattice.can_end(furthest), {}};
  const bool matches = verdict.can_end && verdict.offset == lattice.text.size();
  if (wants_expected && !matches) verdict.expected = lattice.next_bytes(furthest.position);
  return verdict;
}

std::optional<Vector<std::string_view>> names_for_text(const Program& program) {
  if (program.has_counts) return {};
  Vector<std::string_view> names;
  for (const Node* node : program.has_tokens ? span_of(program.nodes) : Span<Node* const>()) {
    if (node->kind != Node::kTokens) continue;
    if (!node->ids.empty() || (node->negated && !repeats_at_will(program, *node))) return {};
    names.insert(names.end(), node->words.texts.begin(), node->words.texts.end());
  }
  return names;
}

}  // namespace maskwright
