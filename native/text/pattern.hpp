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
    std::vector<u32> parts;  // earlier records
    std::vector<u32> numbers;
  };

  explicit Pattern(std::vector<i64> code);
  // The texts of `whole` that hold none of the sorted symbols or, with `at_end`, one of them as their last.
  Pattern(const Pattern& whole, const std::vector<u32>& symbols, bool at_end);

  const std::vector<i64> code;  // kept for pickling
  const u64 id;                 // never reused, so a store may remember it
  std::vector<Record> records;  // the last is the whole
  bool has_markers = false;     // some text in it may spell a control token

 private:
  u32 add(Kind kind, std::vector<u32> parts, std::vector<u32> numbers);
};

}  // namespace maskwright
