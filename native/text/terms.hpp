// Regular terms, interned by structure, and their Brzozowski derivatives.
//
// A term is live if it matches something. Most are live by construction. A meet can be empty without looking so, and
// is searched once. A term that is *resolved* is live or is `nothing`; every part of a term is resolved.
#pragma once

#include "text/decimal.hpp"
#include "text/pattern.hpp"
#include "text/term.hpp"

namespace maskwright {

// Safe on any thread; see tables.hpp.
class Terms {
 public:
  // A greatest length up to this makes a search smaller. Past it, one search without it serves for every count.
  static constexpr u32 kShortLength = 16;

  Terms(SharedArena& arena, const Alphabet& alphabet);

  const Term* nothing() const { return nothing_; }
  const Term* empty() const { return empty_; }

  // binding.cpp. The results are not resolved.
  const Term* bind(const Pattern& pattern);
  // The union of terms, with a row for each, so that one walk serves them all. Null if they have too many atoms.
  const Term* joint(const Vector<const Term*>& alternatives);

  // The texts of a term that sort after these symbols.
  const Term* above(const Term* term, const Vector<u32>& symbols);

  // derivatives.cpp
  const Partition& partition(const Term* term) {
    const Partition* known = term->cache.partition.known();
    return known ? *known : compute_partition(term);
  }
  Span<Partition::Sample> samples(const Term* term) { return partitions_.samples(partition(term)); }
  // The derivative by a class of the term's partition.
  const Term* derive(const Term* term, u32 symbol_class) { return resolve(unresolved_derivative(term, symbol_class)); }
  const Term* unresolved_derivative(const Term* term, u32 symbol_class);
  const Term* derive_symbol(const Term* term, u32 symbol) { return derive(term, partition(term).class_of(symbol)); }

  // liveness.cpp
  const Term* resolve(const Term* term) {
    if (term->is_unsearched()) search(term);
    return term->match_length() == kInfinite ? nothing_ : term;
  }
  const Term* without_most(const Term* meet);

  // clamping.cpp. Cuts long counts short, so that more terms are equal.
  Clamped clamp(const Term* term);

 private:
  using List = Vector<const Term*>;
  class Derivative;

  // terms.cpp
  const Term* intern(Term::Kind kind, Term::Parts parts, Span<const u32> numbers);
  const Term* chars(Span<const u32> ranges);
  const Term* symbol(u32 symbol);
  const Term* concat(const Term* head, const Term* tail);
  const Term* concat(const List& parts);
  const Term* either(List parts);
  const Term* repeat(const Term* part, u32 least, u32 most);
  const Term* unresolved_meet(List required, List excluded, u32 least, u32 most);
  const Term* numeral(const Term* table, const Decimal::Prefix& prefix);

  const Term* bind(const Pattern::Record& record, List parts);
  const Term* bind_text(const Pattern::Record& record);
  const Term* bind_covering(Span<const u32> letters);
  const Partition& compute_partition(const Term* term);
  void resolve_by_unbounded(const Term* term);
  void search(const Term* term);
  Clamped compute_clamped(const Term* term);
  Clamped clamp_meet(const Term* meet);

  SharedArena& arena_;
  const Alphabet& alphabet_;
  Partitions partitions_;
  Interner<Term> terms_;
  const Term *nothing_, *empty_, *any_char_, *any_text_ = nullptr, *digit_;
  const Partition* numeral_partition_;
};

}  // namespace maskwright
