// Lists of texts that are particular to one grammar. They are followed as a trie that is never built.
#pragma once

#include <string_view>

#include "base/numbers.hpp"

namespace maskwright {

// The sorted texts that share their first `depth` bytes.
struct Range {
  u32 begin = 0, end = 0, depth = 0;

  bool empty() const { return begin == end; }
};

struct Words {
  Span<std::string_view> texts;  // sorted and distinct
  u32 first = 0;                 // the number of texts[0] among all texts of the program
  u32 longest = 0;

  Range all() const { return {0, texts.size, 0}; }
  // Whether the range's first text ends here.
  bool ends(Range range) const { return !range.empty() && texts[range.begin].size() == range.depth; }

  Range narrow(Range range, u8 byte) const {
    if (range.end - range.begin == 1) {
      const bool goes_on = !ends(range) && u8(texts[range.begin][range.depth]) == byte;
      return {range.begin, range.begin + goes_on, range.depth + 1};
    }
    const std::string_view *begin = texts.data + range.begin + ends(range), *end = texts.data + range.end;
    begin = std::partition_point(begin, end, [&](std::string_view text) { return u8(text[range.depth]) < byte; });
    end = std::partition_point(begin, end, [&](std::string_view text) { return u8(text[range.depth]) == byte; });
    return {u32(begin - texts.data), u32(end - texts.data), range.depth + 1};
  }

  // Calls `visit(byte, range)` for each way on.
  template <class Visit>
  void each_branch(Range range, Visit visit) const {
    for (u32 at = range.begin + ends(range); at < range.end;) {
      const char byte = texts[at][range.depth];
      auto same = [&](std::string_view text) { return text[range.depth] == byte; };
      const u32 end = same(texts[range.end - 1])
                          ? range.end
                          : u32(std::partition_point(texts.data + at + 1, texts.data + range.end, same) - texts.data);
      visit(u8(byte), Range{at, end, range.depth + 1});
      at = end;
    }
  }
};

}  // namespace maskwright
