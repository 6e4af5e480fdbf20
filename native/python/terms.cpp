// Terms as front ends build them, the builders that they call most, and the way from a term to its pattern.
#include "python/terms.hpp"

#include <array>

namespace maskwright::python {
namespace {

constexpr const char* kKindNames[] = {"CHARS", "TEXT",    "MARKUP",  "CONCAT",  "UNION",   "REPEAT",
                                      "MEET",  "DECIMAL", "LITERAL", "CONTROL", "COVERING"};
constexpr i64 kCodePoints = 0x110000, kSurrogates = 0xD800, kSurrogatesEnd = 0xE000;

// What it costs to hand a term over. A small one is paid for by the step that made it.
constexpr i64 kFreeRecords = 32, kRecordsPerStep = 4, kNumbersPerRecord = 64;
constexpr std::size_t kLongPattern = 10'000, kSmallClass = 32;

// Not an `enum.Enum`, whose members take Python 3.11 six times as long to look up.
struct KindFields {
  nb::object name;
  Pattern::Kind code;
};
using KindType = StructType<KindFields>;

// Lock: the GIL.
nb::handle kinds[std::size(kKindNames)];
u64 writings = 0;

nb::object make_term(Pattern::Kind kind, const nb::tuple& parts, const nb::tuple& numbers, bool nullable) {
  TermFields term;
  term.kind = nb::borrow(kinds[kind]);
  term.parts = parts;
  term.numbers = numbers;
  term.code = kind;
  term.nullable = nullable;
  term.plain = kind != Pattern::kMeet;
  term.endless = kind == Pattern::kRepeat && numbers.size() == 2 && nb::cast<i64>(numbers[1]) < 0;
  for (const nb::handle given : parts) {
    const TermFields& part = TermType::of(given);
    term.plain &= part.plain;
    term.endless |= part.endless;
    term.depth = std::max(term.depth, part.depth + 1);
  }
  return TermType::make(std::move(term));
}

nb::object joined(Pattern::Kind kind, const Objects& parts, bool nullable) {
  if (parts.empty()) return nb::borrow(kind == Pattern::kConcat ? empty_term : nothing_term);
  return parts.size() == 1 ? parts[0] : make_term(kind, tuple_of(parts), nb::tuple(), nullable);
}

nb::object unite(const Objects& parts) {
  Objects distinct;
  distinct.reserve(parts.size());
  const u64 writing = ++writings;
  bool nullable = false;
  for (const nb::handle given : parts) {
    TermFields& part = TermType::of(given);
    nullable |= part.nullable;
    const bool is_new = std::exchange(part.writing, writing) != writing;
    if (is_new && !given.is(nothing_term)) distinct.push_back(nb::borrow(given));
  }
  return joined(Pattern::kUnion, distinct, nullable);
}

using Ranges = std::vector<std::array<i64, 2>>;

nb::object class_of(Ranges ranges, bool negated) {
  std::sort(ranges.begin(), ranges.end());
  std::vector<i64> bounds(negated, 0);  // half-open
  for (const auto& [first, last] : ranges) {
    if (bounds.size() > 1 && first <= bounds.back()) {
      bounds.back() = std::max(bounds.back(), last + 1);
    } else if (first <= last) {
      bounds.insert(bounds.end(), {first, last + 1});
    }
  }
  if (negated) bounds.push_back(kCodePoints);
  Objects numbers;
  auto add = [&](i64 begin, i64 end) {
    if (begin < end) numbers.insert(numbers.end(), {nb::int_(begin), nb::int_(end - 1)});
  };
  for (std::size_t i = 0; i < bounds.size(); i += 2) {
    add(bounds[i], std::min(bounds[i + 1], kSurrogates));
    add(std::max(bounds[i], kSurrogatesEnd), std::min(bounds[i + 1], kCodePoints));
  }
  return numbers.empty() ? nb::borrow(nothing_term) : make_term(Pattern::kChars, nb::tuple(), tuple_of(numbers), false);
}

nb::object chars(nb::handle given, bool negated) {
  Ranges ranges;
  for (const nb::handle range : given) {
    const nb::tuple ends(range);
    require(ends.size() == 2, "a range has a first and a last code point");
    ranges.push_back({nb::cast<int>(ends[0]), nb::cast<int>(ends[1])});
  }
  return class_of(std::move(ranges), negated);
}

// Goes through the ranges of a class.
class RangeView {
 public:
  explicit RangeView(nb::handle term) : ends_(nb::borrow<nb::tuple>(TermType::of(term).numbers)) {}

  bool done() const { return index_ >= ends_.size() / 2; }
  i64 first() const { return end(2 * index_); }
  i64 last() const { return end(2 * index_ + 1); }
  void advance() { ++index_; }

  // On to the first range that does not end before the code point.
  void skip_below(i64 point) {
    for (std::size_t stop = ends_.size() / 2; index_ < stop;) {
      const std::size_t middle = (index_ + stop) / 2;
      if (end(2 * middle + 1) < point) {
        index_ = middle + 1;
      } else {
        stop = middle;
      }
    }
  }

 private:
  i64 end(std::size_t place) const { return nb::cast<int>(ends_[place]); }

  const nb::tuple ends_;
  std::size_t index_ = 0;
};

nb::object merged(const Objects& classes) {
  Ranges ranges;
  for (const nb::handle term : classes) {
    for (RangeView own(term); !own.done(); own.advance()) ranges.push_back({own.first(), own.last()});
  }
  return class_of(std::move(ranges), false);
}

std::optional<bool> lies_in(nb::handle characters, nb::handle others) {
  bool has_inside = false, has_outside = false;
  RangeView other(others);
  for (RangeView own(characters); !own.done(); own.advance()) {
    other.skip_below(own.first());
    const bool is_outside = other.done() || own.last() < other.first();
    const bool is_inside = !is_outside && other.first() <= own.first() && own.last() <= other.last();
    has_inside |= !is_outside;
    has_outside |= !is_inside;
  }
  return has_inside && has_outside ? std::nullopt : std::optional(has_inside);
}

// Records of kind, counts, parts and numbers, each after its parts. No Python runs while it writes.
class PatternWriter {
 public:
  void write(TermFields& whole) {
    open(whole);
    while (!path_.empty()) {
      auto& [term, parts_left] = path_.back();
      if (parts_left) {
        open(TermType::of(nb::borrow<nb::tuple>(term->parts)[--parts_left]));
      } else {
        add_record(*term);
        path_.pop_back();
      }
    }
  }

  std::vector<i64> code;
  u32 records = 0;

 private:
  void open(TermFields& term) {
    if (std::exchange(term.writing, writing_) != writing_) path_.emplace_back(&term, nb::len(term.parts));
  }

  void add_record(TermFields& term) {
    const auto parts = nb::borrow<nb::tuple>(term.parts), numbers = nb::borrow<nb::tuple>(term.numbers);
    code.insert(code.end(), {i64(term.code), i64(parts.size()), i64(numbers.size())});
    for (const nb::handle part : parts) code.push_back(TermType::of(part).record);
    for (const nb::handle number : numbers) code.push_back(nb::cast<i64>(number, false));
    term.record = records++;
  }

  const u64 writing_ = ++writings;
  std::vector<std::pair<TermFields*, std::size_t>> path_;  // A term may be too deep for a small stack.
};

std::shared_ptr<const Pattern> checked_pattern(std::vector<i64> code) {
  return call([&] {
    if (code.size() > kLongPattern) Host::turn_slow();
    return std::make_shared<const Pattern>(std::move(code));
  });
}

}  // namespace

nb::object concat(const Objects& parts) {
  Objects others;
  others.reserve(parts.size());
  bool nullable = true;
  for (const nb::handle part : parts) {
    if (part.is(nothing_term)) return nb::borrow(nothing_term);
    nullable &= TermType::of(part).nullable;
    if (!part.is(empty_term)) others.push_back(nb::borrow(part));
  }
  return joined(Pattern::kConcat, others, nullable);
}

nb::object either(const Objects& parts) {
  auto is_small_class = [](nb::handle part) {
    const TermFields& term = TermType::of(part);
    return term.code == Pattern::kChars && nb::len(term.numbers) < kSmallClass;
  };
  if (parts.size() == 1) return parts[0];
  return std::all_of(parts.begin(), parts.end(), is_small_class) ? merged(parts) : unite(parts);
}

const std::shared_ptr<const Pattern>& pattern_of(TermFields& term) {
  if (term.pattern) return term.pattern;
  if (term.depth > Pattern::kDeepest) {
    const std::string most = std::to_string(Pattern::kDeepest);
    throw GrammarError("a regular expression is nested more than " + most + " deep; flatten it");
  }
  PatternWriter writer;
  writer.code.reserve(256);
  writer.write(term);
  const i64 size = writer.records + i64(writer.code.size()) / kNumbersPerRecord;
  term.weight = int(std::max<i64>(size - kFreeRecords, 0) / kRecordsPerStep);
  std::shared_ptr<const Pattern> made = checked_pattern({writer.code.begin(), writer.code.end()});
  if (!term.pattern) term.pattern = std::move(made);  // Another thread may have run meanwhile.
  return term.pattern;
}

void bind_terms(nb::module_& module) {
  auto make_pattern = [](PatternHandle* self, std::vector<i64> code) {
    new (self) PatternHandle{checked_pattern(std::move(code))};
  };
  nb::class_<PatternHandle>(module, "Pattern")
      .def("__init__", make_pattern, "code"_a)
      .def("__getstate__", [](const PatternHandle& self) { return self.shared->code; })
      .def("__setstate__", make_pattern);

  static PyMemberDef kind_fields[] = {KindType::field("name", T_OBJECT_EX, offsetof(KindFields, name)), {}};
  const nb::handle kind = KindType::define("maskwright._core.Kind", kind_fields);
  module.attr("Kind") = kind;
  for (u32 code = 0; code < std::size(kKindNames); ++code) {
    kinds[code] = kept(KindType::make({nb::str(kKindNames[code]), Pattern::Kind(code)}));
    kind.attr(kKindNames[code]) = kinds[code];
  }
  static PyMemberDef fields[] = {
      TermType::field("kind", T_OBJECT_EX, offsetof(TermFields, kind)),
      TermType::field("parts", T_OBJECT_EX, offsetof(TermFields, parts)),
      TermType::field("numbers", T_OBJECT_EX, offsetof(TermFields, numbers)),
      TermType::field("nullable", T_BOOL, offsetof(TermFields, nullable)),
      TermType::field("plain", T_BOOL, offsetof(TermFields, plain)),
      TermType::field("endless", T_BOOL, offsetof(TermFields, endless)),
      TermType::field("depth", T_UINT, offsetof(TermFields, depth)),
      TermType::field("weight", T_INT, offsetof(TermFields, weight)),
      {},
  };
  module.attr("Term") = TermType::define("maskwright._core.Term", fields);
  module.attr("MAX_DEPTH") = Pattern::kDeepest;
  module.attr("NOTHING") = nothing_term = kept(make_term(Pattern::kUnion, nb::tuple(), nb::tuple(), false));
  module.attr("EMPTY") = empty_term = kept(make_term(Pattern::kConcat, nb::tuple(), nb::tuple(), true));
  module.def("make_term", [](nb::handle given, const nb::tuple& parts, const nb::tuple& numbers, bool nullable) {
    return make_term(KindType::of(given).code, parts, numbers, nullable);
  });
  module.def("concat", [](const nb::args& parts) { return concat(listed(parts)); });
  module.def("union", [](const nb::args& parts) { return unite(listed(parts)); });
  module.def("either", [](nb::handle parts) { return either(listed(parts)); });
  module.def("chars", chars, "ranges"_a, nb::kw_only(), "negated"_a = false);
  module.def("merged", [](nb::handle classes) { return merged(listed(classes)); });
  module.def("lies_in", lies_in);
  module.def("pattern", [](nb::handle term) { return PatternHandle{pattern_of(TermType::of(term))}; });
}

}  // namespace maskwright::python
