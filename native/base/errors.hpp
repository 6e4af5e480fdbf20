// What the core throws. A bad argument or malformed code is a std::invalid_argument.
#pragma once

#include <stdexcept>
#include <string>

#include "base/numbers.hpp"

namespace maskwright {

struct LimitError : std::runtime_error {
  LimitError(const char* limit, const std::string& message) : std::runtime_error(message), limit(limit) {}

  const char* limit;  // the name of the field of Limits; null if the system ran out first
};

// A grammar that a vocabulary cannot serve.
struct GrammarError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct DeadEndError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct BudgetError : std::runtime_error {
  BudgetError(i64 given, u64 needed) : std::runtime_error("max_tokens is too small"), given(given), needed(needed) {}

  i64 given;
  u64 needed;
};

// The host has asked for the call to end, and knows why.
struct Interrupted : std::exception {};

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace maskwright
