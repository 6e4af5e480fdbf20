// Building terms. Each constructor simplifies, which is what keeps the number of derivatives small.
#include "text/terms.hpp"

namespace maskwright {
namespace {

void sort_distinct(std::vector<Term*>& terms) {
  std::sort(terms.begin(), terms.end(), [](Term* a, Term* b) { return a->id < b->id; });
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
}

void erase(std::vector<Term*>& terms, Term* unwanted) {
  terms.erase(std::remove(terms.begin(), terms.end(), unwanted), terms.end());
}

bool head_covers(const Term* a, const Term* b) {
  return a == b || (a->kind == Term::kRepeat && b->kind == Term::kRepeat && a->parts[0] == b->parts[0] &&
                    a->least() <= b->least() && a->most() >= b->most());
}

// Whether `a` is `b` with wider counts.
bool covers(const Term* a, const Term* b) {
  for (; a != b && a->kind == Term::kConcat && b->kind == Term::kConcat; a = a->parts[1], b = b->parts[1]) {
    if (!head_covers(a->parts[0], b->parts[0])) return false;
  }
  return head_covers(a, b);
}

// Without this, the derivatives of `(\w+ ?){1,500}` would hold one part for each count that the text so far allows.
void drop_covered(std::vector<Term*>& parts) {
  std::sort(parts.begin(), parts.end(), [](Term* a, Term* b) {
    return std::tie(a->skeleton, b->upper, a->lower, a->id) < std::tie(b->skeleton, a->upper, b->lower, b->id);
  });
  std::size_t kept = 0;
  for (Term* part : parts) {
    const bool alike = kept && parts[kept - 1]->skeleton == part->skeleton;
    if (alike && covers(parts[kept - 1], part)) continue;
    if (alike && covers(part, parts[kept - 1])) --kept;
    parts[kept++] = part;
  }
  parts.resize(kept);
}

// Keeps whichever run lets a walk skip more of the trie.
void offer_run(Term& term, Groups groups, u32 length) {
  auto worth = [](Groups run, u32 most) {
    static const Groups lowercase = group_of('z');
    u32 weight = run & lowercase ? 16 : 0;
    for (; run; run &= run - 1) ++weight;
    return weight * std::min(most, 16u);
  };
  if (groups == term.safe ? length > term.safe_length : worth(groups, length) > worth(term.safe, term.safe_length)) {
    term.safe = groups, term.safe_length = length;
  }
}

}  // namespace

Terms::Terms(Arena& arena, const Trie& trie) : arena_(arena), trie_(trie), partitions_(arena) {
  nothing_ = intern(Term::kNothing, {}, {});
  empty_ = intern(Term::kEmpty, {}, {});
  any_text_ = repeat(chars({0, 0xD7FF, 0xE000, kFirstControl - 1}), 0, kInfinite);
  digit_ = chars({'0', '9'});
  numeral_partition_ = partition(chars({'.', '.'}));
  for (u32 digit = '0'; digit <= '9'; ++digit) {
    numeral_partition_ = partitions_.join(numeral_partition_, partition(chars({digit, digit})));
  }
}

void Terms::allow(u32 search_states, std::size_t bytes) {
  search_states_ = search_states, work_ = 0;
  ceiling_ = arena_.bytes() + bytes;
}

void Terms::check_growth() const {
  if (arena_.bytes() > ceiling_) {
    throw LimitError("one step of a pattern needs more memory than Limits.cache_bytes allows; simplify the pattern");
  }
}

void Terms::spend(std::size_t parts) {
  constexpr u64 kPartsPerState = 200, kLongWork = 20'000;
  if ((work_ += parts) < kLongWork) return;
  Call::turns_slow();
  if (work_ > kLongWork + search_states_ * kPartsPerState) {
    throw LimitError("one step of a pattern takes more work than Limits.search_states allows; simplify the pattern");
  }
}

Term* Terms::intern(Term::Kind kind, Span<Term* const> parts, Span<const u32> numbers) {
  check_growth();
  u64 hash = mix(0, kind + 1);
  for (Term* part : parts) hash = mix(hash, part->id);
  for (u32 number : numbers) hash = mix(hash, number);
  auto equal = [&](const Term& other) {
    return other.kind == kind && std::equal(parts.begin(), parts.end(), other.parts.begin(), other.parts.end()) &&
           std::equal(numbers.begin(), numbers.end(), other.numbers.begin(), other.numbers.end());
  };
  return terms_.intern(hash, equal, [&] {
    Term* term = arena_.make(Term{});
    arena_.charge(4 * sizeof term);  // its share of the table
    term->kind = kind, term->id = count_++, term->skeleton = hash;
    term->parts = arena_.copy(parts.data, parts.size);
    term->numbers = {arena_.copy(numbers.data, numbers.size).data, numbers.size};
    measure(*term);
    return term;
  });
}

void Terms::measure(Term& term) const {
  for (const Term* part : term.parts) {
    term.plain &= part->plain, term.narrow &= part->narrow, term.has_control |= part->has_control;
    term.has_long_least |= part->has_long_least, term.has_long_most |= part->has_long_most;
  }
  switch (term.kind) {
    case Term::kNothing:
      term.lower = term.shortest = kInfinite;
      break;
    case Term::kEmpty:
      term.nullable = true;
      break;
    case Term::kChars:
      term.lower = term.upper = term.shortest = term.reach = term.safe_length = 1;
      term.safe = term.singles = groups_within(term.numbers.data, term.numbers.size);
      term.narrow = false;
      for (u32 i = 0; i < term.numbers.size; i += 2) {
        const u32 first = std::max<u32>(term.numbers[i], ' '), last = std::min<u32>(term.numbers[i + 1], '~');
        term.narrow |= first < last || (first == last && first != '"' && first != '\\');
      }
      term.has_control = term.numbers[term.numbers.size - 1] >= kFirstControl;
      break;
    case Term::kConcat: {
      const Term &head = *term.parts[0], &tail = *term.parts[1];
      term.skeleton = mix(mix(1, head.skeleton), tail.skeleton);
      term.nullable = head.nullable && tail.nullable;
      term.lower = plus(head.lower, tail.lower), term.upper = plus(head.upper, tail.upper);
      term.shortest = plus(head.shortest, tail.shortest);
      term.reach = std::max(plus(head.reach, tail.shortest), tail.reach);
      term.singles = (tail.nullable ? head.singles : 0) | (head.nullable ? tail.singles : 0);
      offer_run(term, head.safe, head.safe_length);
      offer_run(term, head.singles & tail.safe, plus(tail.safe_length, 1));
      if (head.nullable) offer_run(term, tail.safe, tail.safe_length);
      break;
    }
    case Term::kUnion:
      term.lower = term.shortest = kInfinite;
      for (const Term* part : term.parts) {
        term.nullable |= part->nullable, term.singles |= part->singles;
        term.lower = std::min(term.lower, part->lower), term.upper = std::max(term.upper, part->upper);
        term.shortest = std::min(term.shortest, part->shortest), term.reach = std::max(term.reach, part->reach);
        offer_run(term, part->safe, part->safe_length);
      }
      break;
    case Term::kRepeat: {
      const Term& part = *term.parts[0];
      term.skeleton = mix(2, part.id);
      term.nullable = term.least() == 0;
      term.has_long_least |= term.least() > trie_.longest;
      term.has_long_most |= term.most() > trie_.longest && term.most() != kInfinite;
      term.lower = times(part.lower, term.least()), term.upper = times(part.upper, term.most());
      term.shortest = times(part.shortest, term.least());
      term.reach = plus(part.reach, times(part.shortest, one_less(term.least())));
      term.singles = term.least() <= 1 ? part.singles : 0;
      offer_run(term, part.singles, term.most());
      offer_run(term, part.safe, part.safe_length);
      break;
    }
    case Term::kMeet:
      measure_meet(term);
      break;
    case Term::kNumeral: {
      const Decimal decimal(term.parts[0]->numbers);
      Decimal::Prefix prefix;
      std::memcpy(static_cast<void*>(&prefix), term.numbers.data, sizeof prefix);
      term.shortest = decimal.distance(prefix);
      term.nullable = term.shortest == 0;
      term.lower = !term.nullable;
      term.upper = term.reach = decimal.longest();
      break;
    }
    case Term::kBounds:
      break;
  }
}

void Terms::measure_meet(Term& term) const {
  term.plain &= term.parts.size == 1 && term.least() == 0;
  term.has_long_least |= term.least() > 0;
  term.has_long_most |= term.most() > trie_.longest && term.most() != kInfinite;
  term.nullable = term.least() == 0;
  term.lower = term.least(), term.upper = term.most();
  for (const Term* part : term.required()) {
    term.nullable &= part->nullable;
    term.lower = std::max(term.lower, part->lower), term.upper = std::min(term.upper, part->upper);
  }
  for (const Term* part : term.excluded()) term.nullable &= !part->nullable;
  term.lower = std::max(term.lower, u32(!term.nullable));
  term.reach = term.upper;
  term.unresolved = !term.nullable;
  if (term.parts.size > 1) return;

  // One term with bounds on its length: after any prefix, it can go on to the least length and then end within reach.
  const Term& part = *term.parts[0];
  if (term.least() == 0 && part.shortest <= term.most()) term.unresolved = false, term.shortest = part.shortest;
  if (part.reach == kInfinite) return;
  term.reach = std::min(term.reach, plus(term.least(), part.reach));
  if (term.most() >= plus(term.least(), part.reach) && part.safe_length >= term.least()) {
    offer_run(term, part.safe,
              std::min(part.safe_length, term.most() == kInfinite ? kInfinite : term.most() - part.reach));
  }
}

Term* Terms::chars(const std::vector<u32>& ranges) {
  return ranges.empty() ? nothing_ : intern(Term::kChars, {}, {ranges.data(), u32(ranges.size())});
}

Term* Terms::concat(Term* head, Term* tail) {
  if (head == nothing_ || tail == nothing_) return nothing_;
  if (head == empty_) return tail;
  if (tail == empty_) return head;
  if (head->kind != Term::kConcat) {
    Term* const parts[] = {head, tail};
    return intern(Term::kConcat, {parts, 2}, {});
  }
  List parts;
  for (; head->kind == Term::kConcat; head = head->parts[1]) parts.push_back(head->parts[0]);
  parts.insert(parts.end(), {head, tail});
  return concat(parts);
}

Term* Terms::concat(const List& parts) {
  Term* tail = empty_;
  for (std::size_t i = parts.size(); i-- > 0;) tail = concat(parts[i], tail);
  return tail;
}

Term* Terms::either(List parts) {
  for (std::size_t i = 0, given = parts.size(); i < given; ++i) {
    if (parts[i]->kind != Term::kUnion) continue;
    const Span<Term*> inner = std::exchange(parts[i], nothing_)->parts;
    parts.insert(parts.end(), inner.begin(), inner.end());
  }
  spend(parts.size());
  erase(parts, nothing_);
  if (parts.size() > 1) drop_covered(parts);
  if (parts.size() < 2) return parts.empty() ? nothing_ : parts[0];
  sort_distinct(parts);
  if (std::count(parts.begin(), parts.end(), any_text_) &&
      std::none_of(parts.begin(), parts.end(), [](Term* part) { return part->has_control; })) {
    return any_text_;
  }
  return intern(Term::kUnion, {parts.data(), u32(parts.size())}, {});
}

Term* Terms::repeat(Term* part, u32 least, u32 most) {
  if (most < least) return nothing_;
  if (part == nothing_) return least ? nothing_ : empty_;
  if (most == 0 || part == empty_) return empty_;
  if (part->nullable) least = 0;
  if (most == 1 && (least == 1 || part->nullable)) return part;
  if (part->kind == Term::kRepeat && part->least() <= 1) {  // the counts then have no gaps
    const u32 product = times(most, part->most());
    return repeat(part->parts[0], least, product == kHuge ? kInfinite : product);
  }
  const u32 numbers[] = {least, most};
  return intern(Term::kRepeat, {&part, 1}, {numbers, 2});
}

Term* Terms::unresolved_meet(List required, List excluded, u32 least, u32 most) {
  for (std::size_t i = 0; i < required.size();) {
    Term* part = required[i];
    if (part == nothing_) return nothing_;
    if (part->kind != Term::kMeet) {
      ++i;
      continue;
    }
    required.erase(required.begin() + i);
    required.insert(required.end(), part->required().begin(), part->required().end());
    excluded.insert(excluded.end(), part->excluded().begin(), part->excluded().end());
    least = std::max(least, part->least()), most = std::min(most, part->most());
  }
  sort_distinct(required), sort_distinct(excluded);
  erase(excluded, nothing_);
  auto is_text = [&](Term* part) { return !part->has_control; };
  if (std::count_if(required.begin(), required.end(), is_text) > 1) erase(required, any_text_);
  for (Term* part : excluded) {
    if (std::count(required.begin(), required.end(), part)) return nothing_;
    if (part == any_text_ && std::any_of(required.begin(), required.end(), is_text)) return nothing_;
  }
  u32 lower = 0, upper = kInfinite;
  for (Term* part : required) lower = std::max(lower, part->lower), upper = std::min(upper, part->upper);
  if (std::max(lower, least) > std::min(upper, most)) return nothing_;
  if (least <= lower) least = 0;
  if (most >= upper) most = kInfinite;
  if (required.size() == 1 && excluded.empty()) {
    Term* part = required[0];
    if (least == 0 && most == kInfinite) return part;
    if (part->kind == Term::kRepeat && part->parts[0]->kind == Term::kChars) {
      return repeat(part->parts[0], std::max(least, part->least()), std::min(most, part->most()));
    }
  }
  const u32 numbers[] = {least, most, u32(required.size())};
  required.insert(required.end(), excluded.begin(), excluded.end());
  return intern(Term::kMeet, {required.data(), u32(required.size())}, {numbers, 3});
}

Term* Terms::numeral(Term* bounds, const Decimal::Prefix& prefix) {
  const Decimal decimal(bounds->numbers);
  if (const auto free = decimal.free_digits(prefix)) {  // Such terms are shared by all bounds.
    Term* digits = repeat(digit_, free->first, free->second);
    if (prefix.places != kInfinite) return digits;
    const auto [least, most] = decimal.places();
    return concat(digits, repeat(concat(chars({'.', '.'}), repeat(digit_, 1, most)), least, 1));
  }
  u32 numbers[Decimal::kPrefixSize];
  std::memcpy(numbers, &prefix, sizeof prefix);
  return intern(Term::kNumeral, {&bounds, 1}, {numbers, Decimal::kPrefixSize});
}

Term* Terms::bind(const Pattern& pattern) {
  List bound;
  for (const Pattern::Record& record : pattern.records) {
    List parts;
    for (u32 part : record.parts) parts.push_back(bound[part]);
    bound.push_back(bind(record, std::move(parts)));
  }
  return bound.back();
}

Term* Terms::bind(const Pattern::Record& record, List parts) {
  const std::vector<u32>& numbers = record.numbers;
  switch (record.kind) {
    case Pattern::kChars:
      return chars(numbers);
    case Pattern::kText:
    case Pattern::kMarkup:
      for (u32 symbol : record.kind == Pattern::kText ? numbers : trie_.split_markup(numbers)) {
        parts.push_back(chars({symbol, symbol}));
      }
      return concat(parts);
    case Pattern::kConcat:
      return concat(parts);
    case Pattern::kUnion:
      return either(std::move(parts));
    case Pattern::kRepeat:
      return repeat(parts[0], numbers[0], numbers[1]);
    case Pattern::kMeet: {
      const auto middle = parts.begin() + numbers[0];
      return resolve(unresolved_meet({parts.begin(), middle}, {middle, parts.end()}, numbers[1], numbers[2]));
    }
    default: {
      std::vector<u32> bounds = numbers;
      for (Term* part : parts) {
        require(part->kind == Term::kNumeral, "only a decimal can be left out of a decimal");
        Decimal::avoid(bounds, Decimal(part->parts[0]->numbers));
      }
      return numeral(intern(Term::kBounds, {}, {bounds.data(), u32(bounds.size())}), {});
    }
  }
}

}  // namespace maskwright
