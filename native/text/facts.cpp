// Works out a new term's facts from those of its parts.
#include "text/decimal.hpp"
#include "text/term.hpp"

namespace maskwright {
namespace {

// Keeps whichever run lets a walk skip more of the trie.
void offer_run(Facts& facts, Groups groups, u32 length) {
  auto worth = [](Groups run, u32 most) {
    u32 weight = run & kLowercaseGroup ? 16 : 0;
    for (; run; run &= run - 1) ++weight;
    return weight * std::min(most, 16u);
  };
  const bool is_better =
      groups == facts.safe ? length > facts.safe_length : worth(groups, length) > worth(facts.safe, facts.safe_length);
  if (!is_better) return;
  facts.safe = groups;
  facts.safe_length = length;
}

// Each of these returns the term's match length.

u32 measure_chars(Span<const u32> ranges, Facts& facts) {
  facts.lower = facts.upper = facts.shortest = facts.reach = facts.safe_length = 1;
  facts.safe = facts.singles = groups_within(ranges.data, ranges.size);
  facts.alphabet = groups_meeting(ranges.data, ranges.size);
  facts.has_control = ranges[ranges.size - 1] >= kFirstControl;
  facts.narrow = false;
  for (u32 i = 0; i < ranges.size; i += 2) {
    const u32 first = std::max<u32>(ranges[i], ' '), last = std::min<u32>(ranges[i + 1], '~');
    facts.narrow |= first < last || (first == last && first != '"' && first != '\\');
  }
  return 1;
}

u32 measure_concat(const Term& term, Facts& facts) {
  const Facts &head = term.head()->facts, &tail = term.tail()->facts;
  facts.skeleton = mix(mix(1, head.skeleton), tail.skeleton);
  facts.nullable = head.nullable && tail.nullable;
  facts.lower = plus(head.lower, tail.lower);
  facts.upper = plus(head.upper, tail.upper);
  facts.shortest = plus(head.shortest, tail.shortest);
  facts.reach = std::max(plus(head.reach, tail.shortest), tail.reach);
  facts.singles = (tail.nullable ? head.singles : 0) | (head.nullable ? tail.singles : 0);
  offer_run(facts, head.safe, head.safe_length);
  offer_run(facts, head.singles & tail.safe, plus(tail.safe_length, 1));
  if (head.nullable) offer_run(facts, tail.safe, tail.safe_length);
  return plus(term.head()->match_length(), term.tail()->match_length());
}

u32 measure_union(const Term& term, Facts& facts) {
  u32 match_length = facts.lower = facts.shortest = kInfinite;
  for (const Term* each : term.parts) {
    const Facts& part = each->facts;
    facts.nullable |= part.nullable;
    facts.singles |= part.singles;
    facts.lower = std::min(facts.lower, part.lower);
    facts.upper = std::max(facts.upper, part.upper);
    facts.shortest = std::min(facts.shortest, part.shortest);
    facts.reach = std::max(facts.reach, part.reach);
    offer_run(facts, part.safe, part.safe_length);
    match_length = std::min(match_length, each->match_length());
  }
  return match_length;
}

u32 measure_repeat(const Term& term, Facts& facts) {
  const Facts& part = term.head()->facts;
  facts.skeleton = mix(2, term.head()->hash);
  facts.nullable = term.least() == 0;
  facts.lower = times(part.lower, term.least());
  facts.upper = times(part.upper, term.most());
  facts.shortest = times(part.shortest, term.least());
  facts.reach = plus(part.reach, times(part.shortest, one_less(term.least())));
  facts.singles = term.least() <= 1 ? part.singles : 0;
  offer_run(facts, part.singles, term.most());
  offer_run(facts, part.safe, part.safe_length);
  return times(term.head()->match_length(), term.least());
}

// One term with bounds on its length: after any prefix, it can go on to the least length and then end within reach.
u32 measure_bounded(const Term& term, Facts& facts) {
  const Facts& part = term.head()->facts;
  const u32 longest_needed = plus(term.least(), part.reach);
  if (longest_needed != kInfinite && term.most() >= longest_needed && part.safe_length >= term.least()) {
    const u32 room = term.most() == kInfinite ? kInfinite : term.most() - part.reach;
    offer_run(facts, part.safe, std::min(part.safe_length, room));
  }
  if (term.least() > 0) return TermCache::kUnsearched;
  facts.reach = std::min(facts.reach, part.reach);
  facts.plain = part.plain && part.shortest <= term.most();
  if (facts.plain) facts.shortest = part.shortest;
  return term.head()->match_length() <= term.most() ? term.head()->match_length() : TermCache::kUnsearched;
}

u32 measure_meet(const Term& term, Facts& facts) {
  facts.plain = false;
  facts.has_control = true;
  facts.alphabet = ~Groups(0);
  facts.nullable = term.least() == 0;
  facts.lower = term.least();
  facts.upper = term.most();
  for (const Term* part : term.required()) {
    facts.nullable &= part->facts.nullable;
    facts.alphabet &= part->facts.alphabet;
    facts.has_control &= part->facts.has_control;
    facts.lower = std::max(facts.lower, part->facts.lower);
    facts.upper = std::min(facts.upper, part->facts.upper);
  }
  for (const Term* part : term.excluded()) facts.nullable &= !part->facts.nullable;
  facts.lower = std::max(facts.lower, u32(!facts.nullable));
  facts.shortest = facts.nullable ? 0 : kInfinite;
  facts.reach = facts.upper;
  const u32 match_length = term.parts.size == 1 ? measure_bounded(term, facts) : TermCache::kUnsearched;
  return facts.nullable ? 0 : match_length;
}

u32 measure_joint(const Term& term, Facts& facts, const Term* any_text) {
  u64 never = 0, always = 0;
  for (u32 index = 0; index < term.atoms().size; ++index) {
    never |= u64(term.atoms()[index]->kind == Term::kNothing) << index;
    always |= u64(term.atoms()[index] == any_text) << index;
  }
  Fuel::spend(AtomMeet::count(term.table()) / 4);
  const u64 outcome = outcome_of(term);
  bool has_hope = false;
  for (u32 index = 0; index < AtomMeet::count(term.table()); ++index) {
    const AtomMeet row = AtomMeet::at(term.table(), index);
    facts.nullable |= row.holds(outcome);
    has_hope |= !(row.required & never) && !(row.excluded & always);
  }
  facts.alphabet = ~Groups(0);
  facts.plain = facts.has_long_least = facts.has_long_most = false;
  facts.lower = !facts.nullable;
  facts.shortest = facts.nullable ? 0 : kInfinite;
  facts.upper = facts.reach = kInfinite;
  if (facts.nullable) return 0;
  return has_hope ? TermCache::kUnsearched : kInfinite;
}

u32 measure_numeral(const Term& term, Facts& facts) {
  const Decimal decimal(term.table());
  facts.shortest = decimal.distance(Decimal::Prefix::of(term.numbers));
  facts.nullable = facts.shortest == 0;
  facts.lower = !facts.nullable;
  facts.alphabet = kAsciiGroups;
  facts.upper = facts.reach = decimal.longest();
  return facts.shortest;
}

u32 measure_kind(const Term& term, Facts& facts, const Term* any_text) {
  switch (term.kind) {
    case Term::kEmpty:
      facts.nullable = true;
      return 0;
    case Term::kChars:
      return measure_chars(term.numbers, facts);
    case Term::kConcat:
      return measure_concat(term, facts);
    case Term::kUnion:
      return measure_union(term, facts);
    case Term::kRepeat:
      return measure_repeat(term, facts);
    case Term::kMeet:
      return measure_meet(term, facts);
    case Term::kJoint:
      return measure_joint(term, facts, any_text);
    case Term::kNumeral:
      return measure_numeral(term, facts);
    default:
      return facts.lower = facts.shortest = kInfinite;
  }
}

}  // namespace

u64 outcome_of(const Term& term) {
  u64 outcome = 0;
  for (u32 index = 0; term.kind == Term::kJoint && index < term.atoms().size; ++index) {
    outcome |= u64(term.atoms()[index]->facts.nullable) << index;
  }
  return outcome;
}

// A run that can go on for ever gets away from an excluded term: by growing longer than that can be, or by a character
// that it never holds. No way to finish leads back.
SafeRun safe_run(const Term& term) {
  const SafeRun own = {term.facts.safe, term.facts.safe_length, term.facts.reach};
  if (term.kind != Term::kMeet || term.required().size != 1 || term.most() != kInfinite) return own;
  const Facts& required = term.head()->facts;
  if (required.safe_length != kInfinite || !required.safe) return own;
  Fuel::spend(term.parts.size);
  u32 padding = term.least(), foreign_characters = 0;
  for (const Term* excluded : term.excluded()) {
    if (required.safe & ~excluded->facts.alphabet) {
      ++foreign_characters;
    } else if (excluded->facts.upper < kHuge) {
      padding = std::max(padding, excluded->facts.upper + 1);
    } else {
      return own;
    }
  }
  return {required.safe, kInfinite, plus(std::max(padding, foreign_characters), required.reach)};
}

void measure(Term& term, const Term* any_text, u32 longest_token) {
  Facts& facts = term.facts;
  facts.skeleton = term.hash;
  for (const Term* part : term.parts) {
    assert(!part->is_unsearched());
    facts.plain &= part->facts.plain;
    facts.narrow &= part->facts.narrow;
    facts.alphabet |= part->facts.alphabet;
    facts.has_control |= part->facts.has_control;
    facts.has_long_least |= part->facts.has_long_least;
    facts.has_long_most |= part->facts.has_long_most;
  }
  if (term.kind == Term::kRepeat || term.kind == Term::kMeet) {
    facts.has_long_least |= term.least() > longest_token && term.kind == Term::kRepeat;
    facts.has_long_most |= term.most() > longest_token && term.most() != kInfinite;
  }
  term.cache.match_length.store(measure_kind(term, facts, any_text), std::memory_order_relaxed);
}

}  // namespace maskwright
