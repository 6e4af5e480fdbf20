#include "parse/weights.hpp"

namespace maskwright {

// Chooses the members that a node still owes.
class Closing {
 public:
  Closing(const Progress& progress, Weights& weights)
      : progress_(progress), node_(*progress.node_), members_(*node_.members), weights_(weights) {}

  u32 weight(bool opened) {
    Fuel::spend(5 + members_.required.size + members_.extras.size);
    const Debt debt = debt_of_clauses();
    if (debt.weight == kInfinite) return kInfinite;
    const u32 count = progress_.count_, named = progress_.missing() + debt.members;
    const u32 owed = std::max({named, shortfall(node_.least, count), u32(opened)});
    if (u64(count) + owed > node_.most) return kInfinite;
    if (!owed) return 0;

    // However the reply goes on, no more keys than this are taken when it needs a free one.
    while (among_ < u64(members_.key_at.size) + count + owed) among_ *= 2;
    u32 total = plus(weights_.of(members_.infix), times(punctuation(), owed - 1));
    if (!opened) total = plus(total, weights_.of(count ? members_.separator : members_.first));
    total = plus(plus(total, debt.weight), of_required());
    return owed > named ? plus(total, of_optional(owed - named)) : total;
  }

 private:
  struct Debt {
    u32 weight = 0, members = 0;  // of keys and values, without punctuation
  };

  u32 punctuation() const { return plus(weights_.of(members_.separator), weights_.of(members_.infix)); }
  u32 of_member(u32 key, const Node* value) {
    return plus(weights_.of_text(node_.words.first + key), weights_.of(value));
  }

  u32 of_extra(const Extra& extra) {
    if (!extra.capacity || weights_.of(extra.key) == kInfinite) return kInfinite;
    return plus(weights_.of_free_key(*extra.key, progress_, among_), weights_.of(extra.value));
  }

  u32 of_required() {
    u32 total = 0;
    for (const u32 key : members_.required) {
      if (progress_.is_open(key)) total = plus(total, of_member(key, members_.values[key]));
    }
    for (u32 index = 0; index < members_.extras.size; ++index) {
      const bool is_written = progress_.used_ && progress_.used_[index];
      if (members_.extras[index].required && !is_written) total = plus(total, of_extra(members_.extras[index]));
    }
    return total;
  }

  u32 of_optional(u32 wanted) {
    Vector<std::pair<u32, u32>> offers;  // a weight, and how many members have it
    for (u32 index = 0; index < members_.extras.size; ++index) {
      const Extra& extra = members_.extras[index];
      if (!extra.required && progress_.left(index)) offers.emplace_back(of_extra(extra), progress_.left(index));
    }
    if (members_.ascending && !offers.empty()) offers = {{std::min_element(offers.begin(), offers.end())->first, 1}};
    if (members_.clauses.size) offers.emplace_back(lightest_start_of_a_clause(), 1);
    const u32* ranked = weights_.lightest_keys;
    for (u32 rank = 0, found = 0; rank < members_.key_at.size && (found < wanted || !ranked); ++rank) {
      Fuel::spend(2);
      const u32 key = ranked ? ranked[node_.words.first + rank] : rank;
      const bool is_optional = !has_bit(members_.required_bits.data, key) && !progress_.is_in_clause(key);
      if (!is_optional || !progress_.is_open(key)) continue;
      offers.emplace_back(of_member(key, members_.values[key]), 1);
      ++found;
    }
    const auto lightest = offers.begin() + std::min<std::size_t>(wanted, offers.size());
    std::partial_sort(offers.begin(), lightest, offers.end());
    u32 total = 0;
    for (auto offer = offers.begin(); offer != lightest && wanted; ++offer) {
      const u32 number = std::min(offer->second, wanted);
      total = plus(total, times(offer->first, number));
      wanted -= number;
    }
    return wanted ? kInfinite : total;
  }

  // Calls `visit(which, debt)` for each case that is left of a clause.
  template <class Visit>
  void each_case(u32 index, Visit visit) {
    const Clause& clause = members_.clauses[index];
    for (u32 which = 0; which < clause.cases; ++which) {
      if (!(progress_.cases(index) >> which & 1)) continue;
      Fuel::spend(1 + clause.keys.size);
      Debt debt;
      for (u32 column = 0; column < clause.keys.size; ++column) {
        const Clause::Demand& demand = clause.demand(which, column);
        if (!demand.required || !progress_.is_open(clause.keys[column])) continue;
        debt = {plus(debt.weight, of_member(clause.keys[column], demand.value)), debt.members + 1};
      }
      visit(which, debt);
    }
  }

  Debt debt_of_clauses() {
    auto whole = [&](Debt debt) {
      return std::pair(plus(debt.weight, times(punctuation(), debt.members)), debt.members);
    };
    Debt total;
    for (u32 index = 0; index < members_.clauses.size; ++index) {
      Debt least{kInfinite, 0};
      each_case(index, [&](u32, Debt debt) {
        if (whole(debt) < whole(least)) least = debt;
      });
      total = {plus(total.weight, least.weight), total.members + least.members};
    }
    return total;
  }

  // When no clause is owed a member but one must come: a clause's key, its value and all that they bring on.
  u32 lightest_start_of_a_clause() {
    u32 least = kInfinite;
    for (u32 index = 0; index < members_.clauses.size; ++index) {
      const Clause& clause = members_.clauses[index];
      each_case(index, [&](u32 which, Debt debt) {
        if (debt.members) least = std::min(least, plus(debt.weight, times(punctuation(), debt.members - 1)));
        for (u32 column = 0; column < clause.keys.size && !debt.members; ++column) {
          const u32 key = clause.keys[column];
          if (progress_.is_open(key)) least = std::min(least, of_member(key, clause.demand(which, column).value));
        }
      });
    }
    return least;
  }

  const Progress& progress_;
  const Node& node_;
  const Members& members_;
  Weights& weights_;
  u64 among_ = 1;
};

namespace {

u32 weigh(const Node& node, Weights& weights) {
  Fuel::spend(2 + (node.items.size + node.words.texts.size) / 2);
  u32 weight = node.kind == Node::kSequence ? 0 : kInfinite;
  switch (node.kind) {
    case Node::kTerminal:
    case Node::kTokens:
      return weights.of_leaf(node);
    case Node::kWords:
      for (u32 i = 0; i < node.words.texts.size; ++i) weight = std::min(weight, weights.of_text(node.words.first + i));
      break;
    case Node::kSequence:
      for (const Node* item : node.items) weight = plus(weight, weights.of(item));
      break;
    case Node::kChoice:
      for (const Node* item : node.items) weight = std::min(weight, weights.of(item));
      break;
    case Node::kRepeat:
      return node.most < node.least ? kInfinite : times(weights.of(node.items[0]), node.least);
    case Node::kCaptured:
      return weights.of(node.items[0]);
    case Node::kCounted:
      return weights.of_counted(node);
    case Node::kDistinct:
      return node.most < node.least ? kInfinite
                                    : plus(weight_of_item(node, 0, weights), weight_after_item(node, 0, weights));
    case Node::kMembers:
      return weight_to_close(Progress(node), weights, false);
  }
  return weight;
}

}  // namespace

u32 weight_to_close(const Progress& progress, Weights& weights, bool opened) {
  return Closing(progress, weights).weight(opened);
}

u32 weight_of_item(const Node& node, u32 index, Weights& weights) {
  u32 weight = std::max(weights.of(node.distinct->value(index)), 1u);  // No item is empty.
  const Node* spare = index ? node.distinct->spare(index) : nullptr;
  for (u32 i = 0; spare && i < spare->words.texts.size; ++i) {
    Fuel::spend(1);
    weight = std::max(weight, weights.of_text(spare->words.first + i));
  }
  return weight;
}

u32 weight_after_item(const Node& node, u32 index, Weights& weights) {
  const u32 alike_from = std::max(node.distinct->values.size, node.distinct->spares.size);
  u32 total = 0;
  for (u32 next = index + 1; next < node.least; ++next) {
    Fuel::spend(1);
    const u32 weight = plus(weights.of(node.distinct->separator), weight_of_item(node, next, weights));
    if (next >= alike_from) return plus(total, times(weight, node.least - next));
    total = plus(total, weight);
  }
  return total;
}

void solve(const Program& program, const Vector<bool>& wanted, Weights& weights, Vector<u32>& nodes) {
  nodes.assign(program.nodes.size(), kInfinite);
  Vector<u32> pending, later;
  pending.reserve(nodes.size());
  for (u32 id = u32(nodes.size()); id-- > 0;) {  // Parts mostly come after the nodes that hold them.
    if (wanted[id]) pending.push_back(id);
  }
  Vector<bool> is_pending(nodes.size(), true);  // for ever, if it is not wanted
  for (; !pending.empty(); pending.swap(later), later.clear()) {
    for (const u32 id : pending) {
      const Node& node = *program.nodes[id];
      is_pending[id] = false;
      const u32 weight = node.possible ? weigh(node, weights) : kInfinite;
      if (weight >= nodes[id]) continue;
      nodes[id] = weight;
      Fuel::spend(program.parents(node).size / 2);
      for (const u32 parent : program.parents(node)) {
        if (!is_pending[parent]) later.push_back(parent);
        is_pending[parent] = true;
      }
    }
  }
}

}  // namespace maskwright
