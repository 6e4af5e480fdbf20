// Fills the rows of a batch, on several cores if it is worth their start.
#pragma once

#include <exception>

#include "match/matcher.hpp"

namespace maskwright {

// A null matcher allows every token. Each row has fuel of its own. Returns each row's failure or null; a row that
// failed allows no token.
std::vector<std::exception_ptr> fill_rows(const std::vector<Matcher*>& matchers, const std::vector<Span<u32>>& rows,
                                          std::optional<int> cores);

}  // namespace maskwright
