// A term as a front end wrote it (grammar/terms.py), checked. It belongs to no vocabulary.
#pragma once

#include "base/base.hpp"

namespace maskwright {

class Pattern {
 public:
  enum Kind : u32 { kChars, kText, kMarkup, kConcat, kUnion, kRepeat, kMeet, kDecimal };

  struct Record {
    Kind kind;
    std::vector<u32> parts;  // earlier records
    std::vector<u32> numbers;
  };

  explicit Pattern(std::vector<std::int64_t> code);

  const std::vector<std::int64_t> code;  // kept for pickling
  const u64 id;                          // never reused, so a store may remember it
  std::vector<Record> records;           // the last is the whole
};

}  // namespace maskwright
