#include "match/tailoring.hpp"

namespace maskwright {
namespace {

using IdRanges = Vector<IdRange>;

IdRanges merged(IdRanges ranges) {
  Fuel::spend(10 * ranges.size());
  std::sort(ranges.begin(), ranges.end(), [](IdRange a, IdRange b) { return a.begin < b.begin; });
  IdRanges kept;
  for (const IdRange range : ranges) {
    if (kept.empty() || kept.back().end < range.begin) kept.push_back(range);
    kept.back().end = std::max(kept.back().end, range.end);
  }
  return kept;
}

// Of sorted, separate ranges.
IdRanges without(const IdRanges& ranges, const IdRanges& others) {
  Fuel::spend(ranges.size() + others.size());
  IdRanges kept;
  auto other = others.begin();
  for (IdRange range : ranges) {
    while (other != others.end() && other->end <= range.begin) ++other;
    for (auto cut = other; cut != others.end() && cut->begin < range.end; ++cut) {
      if (range.begin < cut->begin) kept.push_back({range.begin, cut->begin});
      range.begin = cut->end;
    }
    if (range.begin < range.end) kept.push_back(range);
  }
  return kept;
}

std::vector<u32> stop_symbols(const Trie& trie, const Stops& stops) {
  std::vector<u32> symbols;
  for (const u32 stop : stops.ids()) {
    if (trie.is_control(stop)) symbols.push_back(trie.symbol(stop));
  }
  std::sort(symbols.begin(), symbols.end());
  symbols.erase(std::unique(symbols.begin(), symbols.end()), symbols.end());
  return symbols;
}

// Excluded parts do not count: they only take matches away.
bool may_match(const Pattern& pattern, const Alphabet& alphabet, const std::vector<u32>& symbols) {
  if (!pattern.has_markers || symbols.empty()) return false;
  Vector<bool> does;
  for (const Pattern::Record& record : pattern.records) {
    Fuel::spend(1 + record.parts.size);
    const std::size_t parts = record.kind == Pattern::kMeet ? record.numbers[0] : record.parts.size;
    bool found = std::any_of(record.parts.begin(), record.parts.begin() + parts, [&](u32 part) { return does[part]; });
    const bool is_marker = record.kind == Pattern::kMarkup || record.kind == Pattern::kLiteral;
    for (std::size_t at = 0; is_marker && !found && at < record.numbers.size;) {
      const Alphabet::Control control = alphabet.control_at(record.numbers, at);
      found = std::binary_search(symbols.begin(), symbols.end(), control.symbol);
      at = std::max(at + 1, control.end);
    }
    does.push_back(found);
  }
  return does.back();
}

class Tailor {
 public:
  Tailor(const Program& original, Program& program, Store& store, const Stops& stops)
      : original_(original),
        program_(program),
        store_(store),
        symbols_(stop_symbols(store.trie, stops)),
        twins_(original.nodes.size()) {
    for (const u32 stop : stops.ids()) stops_.push_back({stop, stop + 1});
    stops_ = merged(stops_);
    existing_.assign(store.trie.existing.begin(), store.trie.existing.end());
    existing_.insert(existing_.end(), stops_.begin(), stops_.end());
    existing_ = merged(existing_);
  }

  void edit() {
    Vector<u32> pending;
    for (u32 id = 0; id < twins_.size(); ++id) {
      Node& node = *program_.nodes[id];
      if (node.kind == Node::kTokens) divide_tokens(node);
      if (node.kind == Node::kTerminal) divide_terminal(node);
      if (twins_[id]) pending.push_back(id);
    }
    // Twins refer to each other in cycles, so all are made before any is filled in.
    const std::size_t leaves = pending.size();
    for (std::size_t i = 0; i < pending.size(); ++i) {
      for (const u32 parent : original_.parents(*original_.nodes[pending[i]])) {
        Fuel::spend(2);
        // A stop token inside members or items is left out: no front end puts their last word there.
        if (twins_[parent] || original_.nodes[parent]->members || original_.nodes[parent]->distinct) continue;
        twins_[parent] = &program_.add(Node::kChoice);
        pending.push_back(parent);
      }
    }
    for (std::size_t i = leaves; i < pending.size(); ++i) fill_twin(*program_.nodes[pending[i]]);
    if (const Node* twin = twins_[program_.root->id])
      program_.root = &program_.add(Node::kChoice, {program_.root, twin});
  }

 private:
  IdRanges listed_tokens(const Node& node) const {
    IdRanges ranges(node.ids.begin(), node.ids.end());
    for (const IdRange range : node.negated ? Span<IdRange>() : node.ids) {
      // A range may run over columns that have no token, but must hold some token and stay within the logits.
      const bool has_token = !are_same(without({range}, existing_), range);
      if (has_token && range.end <= store_.trie.size) continue;
      throw GrammarError("this vocabulary has no token " + std::to_string(range.end - 1) + ", which the grammar names");
    }
    for (const std::string_view name : node.words.texts) {
      const Vector<u32> tokens = store_.trie.named(name);
      if (tokens.empty() && !node.negated) {
        throw GrammarError("this vocabulary has no token \"" + std::string(name) + "\", which the grammar names");
      }
      for (const u32 token : tokens) ranges.push_back({token, token + 1});
    }
    return merged(ranges);
  }

  static bool are_same(const IdRanges& ranges, IdRange range) {
    return ranges.size() == 1 && ranges[0].begin == range.begin && ranges[0].end == range.end;
  }

  void divide_tokens(Node& node) {
    const IdRanges unlisted = without(existing_, listed_tokens(node));
    const IdRanges tokens = node.negated ? unlisted : without(existing_, unlisted);
    const IdRanges others = without(tokens, stops_), stops = without(tokens, others);
    node.ids = program_.arena.copy(others);
    node.possible = !others.empty();
    if (stops.empty() || node.spares_stops) return;
    twins_[node.id] = &program_.add(Node::kTokens);
    twins_[node.id]->ids = program_.arena.copy(stops);
  }

  void divide_terminal(Node& node) {
    const Pattern& whole = *node.pattern;
    if (!may_match(whole, store_.trie.alphabet, symbols_)) return;
    Node& twin = *(twins_[node.id] = &program_.add(Node::kTerminal));
    twin.escaped = node.escaped;
    for (Node* part : {&node, &twin}) {
      Fuel::spend(10 * whole.records.size());
      part->pattern =
          program_.added_patterns.emplace_back(std::make_unique<Pattern>(whole, symbols_, part == &twin)).get();
      part->possible = store_.automaton.start(*part->pattern, part->escaped) != store_.automaton.dead();
    }
  }

  void fill_twin(const Node& node) {
    Fuel::spend(10 + 10 * node.items.size);
    Vector<const Node*> ways;
    if (node.kind == Node::kChoice) {
      for (const Node* item : node.items) {
        if (twins_[item->id]) ways.push_back(twins_[item->id]);
      }
    } else if (node.kind == Node::kSequence) {
      ways = ways_to_stop(node.items);
    } else if (node.kind == Node::kCounted || node.kind == Node::kCaptured) {
      Node& wrapper = program_.add(node.kind, {twins_[node.items[0]->id]});
      wrapper.most = node.most;
      wrapper.words = node.words;
      ways.push_back(&wrapper);
    } else if (node.most) {
      Node& earlier = program_.add(Node::kRepeat, {node.items[0]});
      earlier.least = one_less(node.least);
      earlier.most = one_less(node.most);
      ways.push_back(&program_.add(Node::kSequence, {&earlier, twins_[node.items[0]->id]}));
    }
    twins_[node.id]->items = program_.arena.copy(ways);
  }

  // The stop comes in an item after which all may be empty.
  Vector<const Node*> ways_to_stop(Span<const Node*> items) {
    Vector<const Node*> ways;  // from the item after the current one on
    bool rest_is_nullable = true;
    for (u32 index = items.size; index-- > 0;) {
      const Node* item = items[index];
      if (!ways.empty()) ways = {&program_.add(Node::kSequence, {item, &program_.add(Node::kChoice, ways)})};
      if (rest_is_nullable && twins_[item->id]) ways.push_back(twins_[item->id]);
      rest_is_nullable &= original_.nodes[item->id]->nullable;
    }
    return ways;
  }

  const Program& original_;
  Program& program_;
  Store& store_;
  const std::vector<u32> symbols_;
  IdRanges stops_, existing_;
  Vector<Node*> twins_;  // by id; null if no match of the node can hold a stop token
};

}  // namespace

bool spells_stop(const Program& program, const Store& store, const Stops& stops) {
  if (!program.has_markers) return false;
  const std::vector<u32> symbols = stop_symbols(store.trie, stops);
  auto does = [&](const auto& pattern) { return may_match(*pattern, store.trie.alphabet, symbols); };
  return std::any_of(program.source->patterns.begin(), program.source->patterns.end(), does);
}

bool may_need_stop_byte(const Program& program, const Trie& trie, const Stops& stops) {
  ByteSet lost;
  for (const u32 stop : stops.ids()) {
    if (trie.spelling(stop).size() == 1) lost.add(trie.spelling(stop)[0]);
  }
  if (lost.empty()) return false;
  auto has_lost_byte = [&](std::string_view text) {
    Fuel::spend(1 + text.size() / 4);
    return std::any_of(text.begin(), text.end(), [&](char byte) { return lost.has(byte); });
  };
  auto is_lost = [&](u32 symbol) {
    Bytes spelled;
    append_symbol(spelled, symbol, false);
    return has_lost_byte(spelled);
  };
  auto needs_one = [&](const Pattern::Record& record) {
    const Span<const u32> numbers = record.numbers;
    if (record.kind == Pattern::kDecimal) return has_lost_byte("0123456789.");
    if (record.kind == Pattern::kChars) return std::all_of(numbers.begin(), numbers.end(), is_lost);
    return record.parts.empty() && std::any_of(numbers.begin(), numbers.end(), is_lost);
  };
  for (const auto& pattern : program.source->patterns) {
    if (std::any_of(pattern->records.begin(), pattern->records.end(), needs_one)) return true;
  }
  return std::any_of(program.texts.begin(), program.texts.end(), has_lost_byte);
}

std::shared_ptr<const Program> tailor(const Program& original, Store& store, const Stops& stops,
                                      const CountVerdicts& verdicts) {
  return std::make_shared<const Program>(original.source, [&](Program& program) {
    Tailor(original, program, store, stops).edit();
    for (const u32 id : verdicts.forbidden) program.nodes[id]->possible = false;
    for (const u32 id : verdicts.vouched) program.nodes[id]->is_vouched = true;
  });
}

}  // namespace maskwright
