// Building terms. Each constructor simplifies, which is what keeps the number of derivatives small.
#include "text/terms.hpp"

#include <cstring>
#include <tuple>

namespace maskwright {
namespace {

using List = Vector<const Term*>;

constexpr u32 kAnyChar[] = {0, 0xD7FF, 0xE000, kFirstControl - 1}, kDigit[] = {'0', '9'};

void spend_on_sorting(const List& terms) {
  u64 steps_each = 1;
  for (std::size_t size = terms.size(); size > 1; size /= 2) ++steps_each;
  Fuel::spend(terms.size() * steps_each);
}

bool is_before(const Term* a, const Term* b) { return a->hash != b->hash ? a->hash < b->hash : a < b; }

void sort_distinct(List& terms) {
  spend_on_sorting(terms);
  std::sort(terms.begin(), terms.end(), is_before);
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
}

void erase(List& terms, const Term* unwanted) {
  terms.erase(std::remove(terms.begin(), terms.end(), unwanted), terms.end());
}

bool is_text(const Term* term) { return !term->facts.has_control; }
bool is_run(const Term* term) { return term->kind == Term::kRepeat && term->head()->kind == Term::kChars; }

bool head_covers(const Term* a, const Term* b) {
  if (a == b) return true;
  const bool repeat_the_same = a->kind == Term::kRepeat && b->kind == Term::kRepeat && a->head() == b->head();
  return repeat_the_same && a->least() <= b->least() && a->most() >= b->most();
}

// Whether `a` is `b` with wider counts.
bool covers(const Term* a, const Term* b) {
  for (; a != b && a->kind == Term::kConcat && b->kind == Term::kConcat; a = a->tail(), b = b->tail()) {
    Fuel::spend(1);
    if (!head_covers(a->head(), b->head())) return false;
  }
  return head_covers(a, b);
}

// Without this, the derivatives of `(\w+ ?){1,500}` would hold one part for each count that the text so far allows.
void drop_covered(List& parts) {
  auto widest_first = [](const Term* term) {
    return std::tuple(term->facts.skeleton, ~term->facts.upper, term->facts.lower, term->hash);
  };
  spend_on_sorting(parts);
  std::sort(parts.begin(), parts.end(),
            [&](const Term* a, const Term* b) { return widest_first(a) < widest_first(b); });
  std::size_t kept = 0;
  for (const Term* part : parts) {
    const bool alike = kept && parts[kept - 1]->facts.skeleton == part->facts.skeleton;
    if (alike && covers(parts[kept - 1], part)) continue;
    if (alike && covers(part, parts[kept - 1])) --kept;
    parts[kept++] = part;
  }
  parts.resize(kept);
}

}  // namespace

Terms::Terms(SharedArena& arena, const Alphabet& alphabet)
    : arena_(arena), alphabet_(alphabet), partitions_(arena), terms_(arena) {
  nothing_ = intern(Term::kNothing, {}, {});
  empty_ = intern(Term::kEmpty, {}, {});
  any_char_ = chars({kAnyChar, 4});
  any_text_ = repeat(any_char_, 0, kInfinite);
  digit_ = chars({kDigit, 2});
  numeral_partition_ = &partition(symbol('.'));
  for (u32 digit = '0'; digit <= '9'; ++digit) {
    numeral_partition_ = partitions_.join(numeral_partition_, &partition(symbol(digit)));
  }
}

const Term* Terms::intern(Term::Kind kind, Term::Parts parts, Span<const u32> numbers) {
  Fuel::spend(8 + parts.size + numbers.size / 4);
  u64 hash = mix(0, kind + 1);
  for (const Term* part : parts) hash = mix(hash, part->hash);
  for (const u32 number : numbers) hash = mix(hash, number);
  auto equal = [&](const Term& other) {
    return other.kind == kind && are_equal(parts, other.parts) && are_equal(numbers, other.numbers);
  };
  return terms_.intern(hash, equal, [&] {
    Fuel::spend(20 + 2 * parts.size);
    Term* term = arena_.zeros<Term>(1).data;
    term->hash = hash;
    term->kind = kind;
    term->parts = arena_.copy(parts.data, parts.size);
    term->numbers = arena_.copy(numbers.data, numbers.size);
    measure(*term, any_text_, alphabet_.longest_token);
    return term;
  });
}

const Term* Terms::chars(Span<const u32> ranges) {
  return ranges.empty() ? nothing_ : intern(Term::kChars, {}, ranges);
}

const Term* Terms::symbol(u32 symbol) {
  const u32 range[] = {symbol, symbol};
  return chars({range, 2});
}

const Term* Terms::concat(const Term* head, const Term* tail) {
  if (head == nothing_ || tail == nothing_) return nothing_;
  if (head == empty_) return tail;
  if (tail == empty_) return head;
  if (head->kind != Term::kConcat) {
    const Term* const parts[] = {head, tail};
    return intern(Term::kConcat, {parts, 2}, {});
  }
  List parts;
  for (; head->kind == Term::kConcat; head = head->tail()) parts.push_back(head->head());
  parts.insert(parts.end(), {head, tail});
  return concat(parts);
}

const Term* Terms::concat(const List& parts) {
  const Term* tail = empty_;
  for (std::size_t i = parts.size(); i-- > 0;) tail = concat(parts[i], tail);
  return tail;
}

const Term* Terms::either(List parts) {
  if (parts.size() < 2) return parts.empty() ? nothing_ : parts[0];
  for (std::size_t i = 0, given = parts.size(); i < given; ++i) {
    if (parts[i]->kind != Term::kUnion) continue;
    const Term::Parts inner = std::exchange(parts[i], nothing_)->parts;
    parts.insert(parts.end(), inner.begin(), inner.end());
  }
  erase(parts, nothing_);
  drop_covered(parts);
  if (parts.size() < 2) return parts.empty() ? nothing_ : parts[0];
  const bool has_any_text = std::count(parts.begin(), parts.end(), any_text_);
  if (has_any_text && std::all_of(parts.begin(), parts.end(), is_text)) return any_text_;
  sort_distinct(parts);
  return intern(Term::kUnion, span_of(parts), {});
}

const Term* Terms::repeat(const Term* part, u32 least, u32 most) {
  for (;; part = part->head()) {
    if (most < least) return nothing_;
    if (part == nothing_) return least ? nothing_ : empty_;
    if (most == 0 || part == empty_) return empty_;
    if (part->facts.nullable) least = 0;
    if (most == 1 && (least == 1 || part->facts.nullable)) return part;
    const bool counts_have_no_gaps = part->kind == Term::kRepeat && part->least() <= 1;
    if (!counts_have_no_gaps) break;
    most = times(most, part->most());
    if (most == kHuge) most = kInfinite;
  }
  const u32 numbers[] = {least, most};
  return intern(Term::kRepeat, {&part, 1}, {numbers, 2});
}

const Term* Terms::unresolved_meet(List required, List excluded, u32 least, u32 most) {
  for (std::size_t i = 0; i < required.size(); ++i) {
    const Term* part = required[i];
    if (part == nothing_) return nothing_;
    // A long run's counts are lengths too. As the meet's own, they can be left out of searches and splits.
    const bool is_long_run = is_run(part) && part->most() > kShortLength && part->most() != kInfinite;
    if (is_long_run) {
      required[i] = repeat(part->head(), 0, kInfinite);
    } else if (part->kind == Term::kMeet) {
      required[i] = part->head();
      required.insert(required.end(), part->required().begin() + 1, part->required().end());
      excluded.insert(excluded.end(), part->excluded().begin(), part->excluded().end());
    } else {
      continue;
    }
    least = std::max(least, part->least());
    most = std::min(most, part->most());
  }
  sort_distinct(required);
  sort_distinct(excluded);
  erase(excluded, nothing_);
  const auto text_parts = std::count_if(required.begin(), required.end(), is_text);
  if (text_parts > 1) erase(required, any_text_);
  for (const Term* part : excluded) {
    if (std::binary_search(required.begin(), required.end(), part, is_before)) return nothing_;
    if (part == any_text_ && text_parts) return nothing_;
  }

  u32 lower = 0, upper = kInfinite;
  for (const Term* part : required) {
    lower = std::max(lower, part->facts.lower);
    upper = std::min(upper, part->facts.upper);
  }
  if (std::max(lower, least) > std::min(upper, most)) return nothing_;
  if (least <= lower) least = 0;
  if (most >= upper) most = kInfinite;
  if (required.size() == 1 && excluded.empty()) {
    const Term* part = required[0];
    if (least == 0 && most == kInfinite) return part;
    if (is_run(part)) return repeat(part->head(), std::max(least, part->least()), std::min(most, part->most()));
  }
  const u32 numbers[] = {least, most, u32(required.size())};
  required.insert(required.end(), excluded.begin(), excluded.end());
  return intern(Term::kMeet, span_of(required), {numbers, 3});
}

const Term* Terms::numeral(const Term* table, const Decimal::Prefix& prefix) {
  const Decimal decimal(table->numbers);
  if (const auto free = decimal.free_digits(prefix)) {  // Such terms are shared by all bounds.
    const Term* digits = repeat(digit_, free->first, free->second);
    if (prefix.places != kInfinite) return digits;
    const auto [least, most] = decimal.places();
    const Term* fraction = concat(symbol('.'), repeat(digit_, 1, most));
    return concat(digits, repeat(fraction, least, 1));
  }
  u32 numbers[Decimal::kPrefixSize];
  std::memcpy(numbers, &prefix, sizeof prefix);
  return intern(Term::kNumeral, {&table, 1}, {numbers, Decimal::kPrefixSize});
}

}  // namespace maskwright
