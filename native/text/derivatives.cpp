// What a term becomes after one symbol.
#include "base/workers.hpp"
#include "text/terms.hpp"

namespace maskwright {

// The parts that a first symbol can reach decide the classes.
const Partition& Terms::compute_partition(const Term* term) {
  const Partition* joined = nullptr;
  auto add = [&](const Term* part) {
    Fuel::spend(3);
    const Partition* own = deeper([&] { return &partition(part); });
    joined = joined ? partitions_.join(joined, own) : own;
  };
  if (term->kind == Term::kNumeral) {
    joined = numeral_partition_;
  } else if (term->kind == Term::kConcat) {
    auto is_new_chain = [](const Term* rest) { return rest->kind == Term::kConcat && !rest->cache.partition.known(); };
    const Term* rest = term;
    for (; is_new_chain(rest) && rest->head()->facts.nullable; rest = rest->tail()) add(rest->head());
    add(is_new_chain(rest) ? rest->head() : rest);
  } else if (term->parts.size) {
    for (const Term* part : term->kind == Term::kJoint ? term->atoms() : term->parts) add(part);
  } else {
    joined = partitions_.of_ranges(term->numbers);
  }
  return *term->cache.partition.publish(joined);
}

// The derivative of one term by one symbol, gathered as the parts of a union.
class Terms::Derivative {
 public:
  Derivative(Terms& terms, u32 symbol) : terms_(terms), symbol_(symbol) {}

  const Term* of(const Term* term) {
    Fuel::spend(6 + 3 * term->parts.size);
    switch (term->kind) {
      case Term::kChars:
        return of_chars(term->numbers);
      case Term::kConcat:
        add_chain(term);
        return terms_.either(std::move(parts_));
      case Term::kUnion:
        return of_union(term);
      case Term::kRepeat:
        return of_repeat(term);
      case Term::kMeet:
        return of_meet(term);
      case Term::kJoint:
        return of_joint(term);
      case Term::kNumeral: {
        const auto next = Decimal(term->table()).next(Decimal::Prefix::of(term->numbers), symbol_);
        return next ? terms_.numeral(term->head(), *next) : terms_.nothing_;
      }
      default:
        return terms_.nothing_;
    }
  }

 private:
  const Term* of_part(const Term* part) { return terms_.derive_symbol(part, symbol_); }

  const Term* of_chars(Span<const u32> ranges) const {
    const u32* bound = std::lower_bound(ranges.begin(), ranges.end(), symbol_);
    const bool is_inside = bound != ranges.end() && (*bound == symbol_ || (bound - ranges.begin()) % 2);
    return is_inside ? terms_.empty_ : terms_.nothing_;
  }

  const Term* of_union(const Term* term) {
    auto is_chain = [](const Term* part) { return part->kind == Term::kConcat && part->head()->facts.nullable; };
    if (std::count_if(term->parts.begin(), term->parts.end(), is_chain) > kFewChains) walked_.emplace();
    for (const Term* part : term->parts) {
      if (is_chain(part)) {
        add_chain(part);
      } else {
        add(of_part(part), terms_.empty_);
      }
    }
    return terms_.either(std::move(parts_));
  }

  const Term* of_repeat(const Term* term) {
    const Term* head = of_part(term->head());
    if (head == terms_.nothing_) return head;
    const Term* tail = terms_.repeat(term->head(), one_less(term->least()), one_less(term->most()));
    if (head == terms_.empty_) return tail;
    add(head, tail);
    return terms_.either(std::move(parts_));
  }

  const Term* of_meet(const Term* term) {
    if (term->most() == 0) return terms_.nothing_;
    List excluded;
    parts_.reserve(term->parts.size);
    for (const Term* part : term->required()) {
      parts_.push_back(of_part(part));
      if (parts_.back() == terms_.nothing_) return terms_.nothing_;
    }
    excluded.reserve(term->excluded().size);
    for (const Term* part : term->excluded()) excluded.push_back(of_part(part));
    const u32 least = one_less(term->least()), most = one_less(term->most());
    return terms_.unresolved_meet(std::move(parts_), std::move(excluded), least, most);
  }

  const Term* of_joint(const Term* term) {
    parts_.reserve(term->parts.size);
    parts_.push_back(term->head());
    for (const Term* atom : term->atoms()) parts_.push_back(of_part(atom));
    return terms_.intern(Term::kJoint, span_of(parts_), {});
  }

  // Unions are kept outermost, where equal and covered parts can be seen.
  void add(const Term* head, const Term* tail) {
    if (head == terms_.nothing_) return;
    if (head->kind != Term::kUnion || tail == terms_.empty_) return parts_.push_back(terms_.concat(head, tail));
    for (const Term* part : head->parts) parts_.push_back(terms_.concat(part, tail));
  }

  void add_chain(const Term* rest) {
    for (; !walked_ || walked_->insert(rest).second; rest = rest->tail()) {
      Fuel::spend(4);
      if (rest->kind != Term::kConcat) return add(of_part(rest), terms_.empty_);
      add(of_part(rest->head()), rest->tail());
      if (!rest->head()->facts.nullable) return;
    }
  }

  static constexpr int kFewChains = 2;

  Terms& terms_;
  const u32 symbol_;
  List parts_;
  // The parts of a union are often tails of one chain of nullable heads, which is then walked only once.
  std::optional<Set<const Term*>> walked_;
};

const Term* Terms::unresolved_derivative(const Term* term, u32 symbol_class) {
  const Span<u32> examples = partition(term).examples;
  const Lazy<const Term>* derivatives =
      term->cache.derivatives.get([&] { return arena_.zeros<Lazy<const Term>>(examples.size).data; });
  return derivatives[symbol_class].get(
      [&] { return deeper([&] { return Derivative(*this, examples[symbol_class]).of(term); }); });
}

}  // namespace maskwright
