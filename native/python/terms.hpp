// The front ends' `Term`. grammar/terms.py has most of the functions that build one.
#pragma once

#include "python/objects.hpp"

namespace maskwright::python {

// Lock: the GIL.
struct TermFields {
  nb::object kind, parts, numbers;
  Pattern::Kind code = Pattern::kUnion;
  bool nullable = false, plain = true, endless = false;
  u32 depth = 1;

  // Made on first use.
  std::shared_ptr<const Pattern> pattern;
  int weight = 0;  // the steps of a compile that making it is worth

  // The last pattern or union that this term was written into, and its record in that pattern.
  u64 writing = 0;
  u32 record = 0;

  bool is_nothing() const { return code == Pattern::kUnion && depth == 1; }
};

using TermType = StructType<TermFields>;

inline nb::handle nothing_term, empty_term;  // made with the module

nb::object concat(const Objects& parts);
// A union, which is one class if all its parts are small classes.
nb::object either(const Objects& parts);

// Throws a GrammarError if the term is too deep.
const std::shared_ptr<const Pattern>& pattern_of(TermFields& term);

}  // namespace maskwright::python
