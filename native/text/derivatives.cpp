// What a term becomes after one symbol, whether that can still match, and which counts a token cannot see.
#include <queue>

#include "text/terms.hpp"

namespace maskwright {
namespace {

constexpr u32 kShortLength = 16;  // a greatest length up to this makes a search smaller
constexpr std::size_t kMostExplored = 2000;

}  // namespace

Partition* Terms::partition(Term* term) {
  if (term->partition) return term->partition;
  Partition* joined = nullptr;
  auto add = [&](Term* part) { joined = joined ? partitions_.join(joined, partition(part)) : partition(part); };
  if (term->kind == Term::kNumeral) {
    joined = numeral_partition_;
  } else if (term->kind == Term::kConcat) {
    Term* rest = term;
    for (; rest->kind == Term::kConcat && !rest->partition && rest->parts[0]->nullable; rest = rest->parts[1]) {
      add(rest->parts[0]);
    }
    add(rest->kind == Term::kConcat && !rest->partition ? rest->parts[0] : rest);
  } else if (term->parts.size) {
    for (Term* part : term->parts) add(part);
  } else {
    joined = partitions_.of_ranges(term->numbers);
  }
  return term->partition = joined;
}

Term* Terms::derive(Term* term, u32 symbol_class) { return resolve(unresolved_derivative(term, symbol_class)); }

Term* Terms::unresolved_derivative(Term* term, u32 symbol_class) {
  const Span<u32> examples = partition(term)->examples;
  if (!term->derivatives) term->derivatives = arena_.zeros<Term*>(examples.size).data;
  Term*& known = term->derivatives[symbol_class];
  if (!known) known = compute_derivative(term, examples[symbol_class]);
  return known;
}

Term* Terms::compute_derivative(Term* term, u32 symbol) {
  List parts;
  // Unions are kept outermost, where equal and covered parts can be seen.
  auto add = [&](Term* head, Term* tail) {
    if (head == nothing_) return;
    if (head->kind != Term::kUnion || tail == empty_) return parts.push_back(concat(head, tail));
    for (Term* part : head->parts) parts.push_back(concat(part, tail));
  };
  // The parts of a union are often tails of one chain of nullable heads, which is walked only once.
  auto add_chain = [&, walk = ++walks_](Term* rest) {
    for (; std::exchange(rest->walked, walk) != walk; rest = rest->parts[1]) {
      if (rest->kind != Term::kConcat) return add(derive_symbol(rest, symbol), empty_);
      add(derive_symbol(rest->parts[0], symbol), rest->parts[1]);
      if (!rest->parts[0]->nullable) return;
    }
  };
  spend(term->parts.size);
  switch (term->kind) {
    case Term::kChars: {
      const u32* bound = std::lower_bound(term->numbers.begin(), term->numbers.end(), symbol);
      return bound != term->numbers.end() && (*bound == symbol || (bound - term->numbers.begin()) % 2) ? empty_
                                                                                                       : nothing_;
    }
    case Term::kConcat:
      add_chain(term);
      break;
    case Term::kUnion:
      for (Term* part : term->parts) {
        const bool is_chain = part->kind == Term::kConcat && part->parts[0]->nullable;
        is_chain ? add_chain(part) : add(derive_symbol(part, symbol), empty_);
      }
      break;
    case Term::kRepeat:
      if (Term* head = derive_symbol(term->parts[0], symbol); head != nothing_) {
        Term* tail = repeat(term->parts[0], one_less(term->least()), one_less(term->most()));
        if (head == empty_) return tail;
        add(head, tail);
      }
      break;
    case Term::kMeet: {
      if (term->most() == 0) return nothing_;
      List excluded;
      for (Term* part : term->required()) {
        parts.push_back(derive_symbol(part, symbol));
        if (parts.back() == nothing_) return nothing_;
      }
      for (Term* part : term->excluded()) excluded.push_back(derive_symbol(part, symbol));
      return unresolved_meet(std::move(parts), std::move(excluded), one_less(term->least()), one_less(term->most()));
    }
    case Term::kNumeral: {
      Decimal::Prefix prefix;
      std::memcpy(static_cast<void*>(&prefix), term->numbers.data, sizeof prefix);
      const auto next = Decimal(term->parts[0]->numbers).next(prefix, symbol);
      return next ? numeral(term->parts[0], *next) : nothing_;
    }
    default:
      break;
  }
  return either(std::move(parts));
}

Term* Terms::resolve(Term* term) {
  resolve_by_unbounded(term);
  if (term->unresolved) search(term);
  return term->shortest == kInfinite ? nothing_ : term;
}

Term* Terms::without_most(Term* meet, u32 least) {
  const Span<Term*> required = meet->required(), excluded = meet->excluded();
  return resolve(
      unresolved_meet({required.begin(), required.end()}, {excluded.begin(), excluded.end()}, least, kInfinite));
}

// One search without the greatest length serves for every count that is left of it.
void Terms::resolve_by_unbounded(Term* meet) {
  if (!meet->unresolved || meet->most() <= kShortLength || meet->most() == kInfinite) return;
  const u32 shortest = without_most(meet, meet->least())->shortest;
  if (shortest == kInfinite || shortest <= meet->most()) meet->unresolved = false, meet->shortest = shortest;
}

// Best first, towards a term that is known to be live. The way there is live too; if there is none, all that was
// seen is dead. Counting the distance left twice finds a short match, if not the shortest, without a broad search.
void Terms::search(Term* meet) {
  struct Visit {
    Term* term;
    u32 from, depth;
  };
  std::vector<Visit> visits = {{meet, 0, 0}};
  std::unordered_map<Term*, bool> seen = {{meet, true}};
  std::priority_queue<std::pair<std::int64_t, u32>> pending;
  pending.emplace(0, 0);
  for (u32 expanded = 0; !pending.empty(); ++expanded) {
    if (expanded == 256) Call::turns_slow();
    if (expanded > search_states_) {
      throw LimitError("deciding whether a pattern can still match takes more than Limits.search_states (" +
                       std::to_string(search_states_) + ") states; simplify its lookaheads, lengths or negations");
    }
    const u32 index = pending.top().second;
    const Visit visit = visits[index];
    pending.pop();
    u32 nearest = visit.term->unresolved ? kInfinite : visit.term->shortest;
    for (u32 symbol_class = 0; visit.term->unresolved && symbol_class < partition(visit.term)->examples.size;
         ++symbol_class) {
      Term* next = unresolved_derivative(visit.term, symbol_class);
      resolve_by_unbounded(next);
      if (!next->unresolved) {
        nearest = std::min(nearest, plus(next->shortest, 1));
      } else if (seen.emplace(next, true).second) {
        u32 left = next->lower;
        for (const Term* part : next->required()) left = std::max(left, part->shortest);
        pending.emplace(-(visit.depth + 2 * std::int64_t(left)), u32(visits.size()));
        visits.push_back({next, index, visit.depth + 1});
      }
    }
    if (nearest == kInfinite) continue;
    for (u32 at = index;; at = visits[at].from) {
      Term* term = visits[at].term;
      if (term->unresolved) term->unresolved = false, term->shortest = nearest;
      if (at == 0) return;
      nearest = plus(term->shortest, 1);
    }
  }
  for (const Visit& visit : visits) visit.term->unresolved = false, visit.term->shortest = kInfinite;
}

// A meet's reach cannot be read from its parts, but most meets have few derivatives.
u32 Terms::explored_reach(Term* term) {
  auto known = [](const Term* other) { return other->reach != kInfinite ? other->reach : other->explored_reach; };
  if (known(term) || term->reach == 0) return known(term);
  List found = {term};
  std::unordered_map<Term*, bool> seen = {{term, true}, {nothing_, true}, {empty_, true}};
  u32 reach = 1;
  for (std::size_t i = 0; i < found.size() && reach != kInfinite; ++i) {
    reach = found.size() > kMostExplored ? kInfinite : std::max({reach, known(found[i]), found[i]->shortest});
    for (u32 symbol_class = 0; !known(found[i]) && symbol_class < partition(found[i])->examples.size; ++symbol_class) {
      Term* next = derive(found[i], symbol_class);
      if (seen.emplace(next, true).second) found.push_back(next);
    }
  }
  for (Term* other : found) {
    if (!known(other)) other->explored_reach = reach;
  }
  return reach;
}

Term* Terms::clamp(Term* term) {
  if (!term->has_long_least && !term->has_long_most) return term;
  if (term->clamped) return term->clamped;
  const u32 longest = trie_.longest;
  Term* clamped = term;
  List parts;
  if (term->kind == Term::kConcat) {
    Term* rest = term;
    for (; rest->kind == Term::kConcat && (rest->has_long_least || rest->has_long_most); rest = rest->parts[1]) {
      parts.push_back(clamp(rest->parts[0]));
    }
    parts.push_back(clamp(rest));
    clamped = concat(parts);
  } else if (term->kind == Term::kUnion) {
    for (Term* part : term->parts) parts.push_back(clamp(part));
    clamped = either(std::move(parts));
  } else if (term->kind == Term::kRepeat) {
    const u32 most = term->most() > longest ? kInfinite : term->most();
    clamped = repeat(clamp(term->parts[0]), std::min(term->least(), longest + 1), most);
  } else if (term->most() != kInfinite && term->most() > longest) {
    // Inside a meet, counts decide what is live. Only a greatest length that leaves room for any ending may go.
    const u32 ending = times(explored_reach(without_most(term, 0)), 2);  // Twice, so that costs stay too.
    if (term->most() > plus(std::max(longest, term->least()), ending))
      clamped = clamp(without_most(term, term->least()));
  }
  return term->clamped = clamped;
}

}  // namespace maskwright
