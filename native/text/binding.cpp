// From patterns, which know no vocabulary, to the terms of one store.
#include <tuple>

#include "text/terms.hpp"

namespace maskwright {

const Term* Terms::bind(const Pattern& pattern) {
  List bound;
  for (const Pattern::Record& record : pattern.records) {
    Fuel::spend(5 + record.parts.size);
    List parts;
    for (const u32 part : record.parts) parts.push_back(resolve(bound[part]));
    bound.push_back(bind(record, std::move(parts)));
  }
  return bound.back();
}

const Term* Terms::bind(const Pattern::Record& record, List parts) {
  const Span<const u32> numbers = record.numbers;
  switch (record.kind) {
    case Pattern::kChars:
      return chars(numbers);
    case Pattern::kControl: {
      const Vector<u32> ranges = alphabet_.other_controls();
      return chars(span_of(ranges));
    }
    case Pattern::kConcat:
      return concat(parts);
    case Pattern::kUnion:
      return either(std::move(parts));
    case Pattern::kRepeat:
      return repeat(parts[0], numbers[0], numbers[1]);
    case Pattern::kMeet: {
      const auto middle = parts.begin() + numbers[0];
      return unresolved_meet({parts.begin(), middle}, {middle, parts.end()}, numbers[1], numbers[2]);
    }
    case Pattern::kDecimal:
      return numeral(intern(Term::kTable, {}, numbers), {});
    case Pattern::kCovering:
      return bind_covering(numbers);
    default:
      return bind_text(record);
  }
}

const Term* Terms::bind_text(const Pattern::Record& record) {
  const Span<const u32> letters = record.numbers;
  List parts;
  for (std::size_t at = 0; at < letters.size;) {
    const auto control = record.kind == Pattern::kText ? Alphabet::Control() : alphabet_.control_at(letters, at);
    if (control.symbol == kInfinite) {
      parts.push_back(symbol(letters[at++]));
      continue;
    }
    parts.push_back(symbol(control.symbol));
    if (record.kind == Pattern::kLiteral) {
      List spelled;
      for (std::size_t i = at; i < control.end; ++i) spelled.push_back(symbol(letters[i]));
      parts.back() = either({parts.back(), concat(spelled)});
    }
    at = control.end;
  }
  return concat(parts);
}

const Term* Terms::bind_covering(Span<const u32> letters) {
  if (letters.empty()) return nothing_;
  Vector<Alphabet::Overlap> overlaps = alphabet_.overlaps(letters);
  if (overlaps.empty()) return nothing_;
  Fuel::spend(10 * overlaps.size());
  std::sort(overlaps.begin(), overlaps.end(), [](const auto& a, const auto& b) {
    return std::tie(a.begin, a.end, b.symbol) < std::tie(b.begin, b.end, a.symbol);
  });

  // From each letter on: every way to spell the rest, and those of the current letter that have a control token.
  List spellings(letters.size + 1, empty_);
  const Term* with_control = nothing_;
  for (std::size_t at = letters.size; at-- > 0;) {
    List ways;
    while (!overlaps.empty() && overlaps.back().begin == at) {
      const u32 end = overlaps.back().end;
      Vector<u32> ranges;
      for (; !overlaps.empty() && overlaps.back().begin == at && overlaps.back().end == end; overlaps.pop_back()) {
        const u32 control = overlaps.back().symbol;
        if (ranges.empty() || ranges.back() + 1 < control) ranges.insert(ranges.end(), 2, control);
        ranges.back() = control;
      }
      ways.push_back(concat(chars(span_of(ranges)), spellings[end]));
    }
    const Term *by_control = either(std::move(ways)), *letter = symbol(letters[at]);
    spellings[at] = either({concat(letter, spellings[at + 1]), by_control});
    with_control = either({concat(letter, with_control), by_control});
  }
  return with_control;
}

const Term* Terms::above(const Term* term, const Vector<u32>& symbols) {
  const Term* greater = repeat(any_char_, 1, kInfinite);
  for (auto own = symbols.rbegin(); own != symbols.rend(); ++own) {
    Vector<u32> ranges;
    for (u32 i = 0; i < any_char_->numbers.size; i += 2) {
      const u32 first = std::max(any_char_->numbers[i], *own + 1), last = any_char_->numbers[i + 1];
      if (first <= last) ranges.insert(ranges.end(), {first, last});
    }
    greater = either({concat(chars(span_of(ranges)), any_text_), concat(symbol(*own), greater)});
  }
  return unresolved_meet({term, greater}, {}, 0, kInfinite);
}

const Term* Terms::joint(const List& alternatives) {
  List parts = {nullptr};  // for the table
  Vector<u32> table;
  for (const Term* term : alternatives) {
    List required = {term}, excluded;
    if (term->kind == Term::kMeet) {
      required.assign(term->required().begin(), term->required().end());
      excluded.assign(term->excluded().begin(), term->excluded().end());
      const bool has_lengths = term->least() > 0 || term->most() != kInfinite;
      if (has_lengths) required.push_back(repeat(any_char_, term->least(), term->most()));
    }
    for (const List* side : {&required, &excluded}) {
      u64 bits = 0;
      for (const Term* atom : *side) {
        Fuel::spend(parts.size() / 4 + 1);
        const std::size_t place = std::find(parts.begin(), parts.end(), atom) - parts.begin();
        if (place > AtomMeet::kMostAtoms || atom->facts.has_control) return nullptr;
        if (place == parts.size()) parts.push_back(atom);
        bits |= u64(1) << (place - 1);
      }
      table.insert(table.end(), {u32(bits), u32(bits >> 32)});
    }
  }
  parts[0] = intern(Term::kTable, {}, span_of(table));
  return intern(Term::kJoint, span_of(parts), {});
}

}  // namespace maskwright
