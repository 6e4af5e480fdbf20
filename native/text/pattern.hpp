// A term as a front end wrote it (`Term` in _core.pyi), checked. It belongs to no vocabulary.
#pragma once

#include <vector>

#include "base/numbers.hpp"

namespace maskwright {

// No lock: it is immutable.
class Pattern {
 public:
  enum Kind : u32 { kChars, kText, kMarkup, kConcat, kUnion, kRepeat, kMeet, kDecimal, kLiteral, kControl, kCovering };

  static constexpr u32 kDeepest = 1000;

  struct Record {
    Kind kind;
    u32 depth;
    Span<const u32> parts;  // earlier records
    Span<const u32> numbers;
  };

  explicit Pattern(std::vector<i64> code);
  // The texts of `whole` that hold none of the sorted symbols or, with `at_end`, one of them as their last.
  // `whole` must outlast it.
  Pattern(const Pattern& whole, const std::vector<u32>& symbols, bool at_end);
  Pattern(const Pattern&) = delete;

  const std::vector<i64> code;  // kept for pickling
  const u64 id;                 // never reused, so a store may remember it
  std::vector<Record> records;  // the last is the whole
  bool has_markers = false;     // some text in it may spell a control token

 private:
  u32 add(Kind kind, std::vector<u32> parts, std::vector<u32> numbers);
  u32 depth_over(Span<const u32> parts) const;
  Span<const u32> keep(std::vector<u32> list) { return span_of(lists_.emplace_back(std::move(list))); }

  // What the records point into: one array for all that the code spells out, and lists for the rest.
  std::vector<u32> values_;
  std::vector<std::vector<u32>> lists_;
};

}  // namespace maskwright
