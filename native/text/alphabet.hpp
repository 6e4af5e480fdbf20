// Symbols: the code points, and then a vocabulary's control tokens. Terms are made of them, and bytes spell them.
//
// A control token is spelled by 0xFF and three continuation bytes that hold its number, so to the automata it is one
// more character. UTF-8 has no 0xFF, so no text can pass for a control token.
#pragma once

#include <array>
#include <map>

#include "base/bits.hpp"
#include "base/memory.hpp"
#include "text/groups.hpp"

namespace maskwright {

constexpr u8 kControlLead = 0xFF;
constexpr u32 kWidestSymbol = 6;  // bytes, as in \u0000

// All bytes, from the plainest on: letters, digits, and last what JSON escapes or UTF-8 does not start with.
extern const std::array<u8, 256> kPlainestFirst;

// As UTF-8 or a control token's spelling; with `escaped`, as inside a JSON string.
void append_symbol(Bytes& text, u32 symbol, bool escaped);

// The code points that `append_symbol` has spelled so.
Vector<u32> read_symbols(std::string_view text, bool escaped);

// What terms need to know of a vocabulary. No lock: it is immutable once the trie is built.
class Alphabet {
 public:
  struct Control {
    u32 symbol = kInfinite;  // kInfinite if there is none
    std::size_t end = 0;
  };
  // A control token that spells some letters of a text. If they are its first or last, the token may spell more.
  struct Overlap {
    u32 begin, end;
    u32 symbol;
  };

  // Returns the symbol, which tokens with the same text share.
  u32 add_control(std::string_view text, bool is_stop);
  u32 symbol_of(std::string_view text) const;
  std::string_view text_of(u32 symbol) const { return texts_[symbol - kFirstControl]; }
  // Calls `visit(length, symbol)` for each control token whose text starts this one, the shortest first.
  template <class Visit>
  void each_prefix(std::string_view text, Visit visit) const {
    for (u32 length = 1; length <= text.size() && first_bytes_.has(text[0]); ++length) {
      Fuel::spend(10);
      const auto next = controls_.lower_bound(text.substr(0, length));
      if (next == controls_.end() || next->first.compare(0, length, text.substr(0, length)) != 0) return;
      if (next->first.size() == length) visit(length, next->second);
    }
  }
  // The longest control token whose text starts at this code point.
  Control control_at(Span<const u32> code_points, std::size_t at) const;
  // In no order. The text is not empty.
  Vector<Overlap> overlaps(Span<const u32> code_points) const;
  // The control tokens that are no stop tokens, as inclusive ranges of symbols.
  Vector<u32> other_controls() const;

  u32 longest_token = 1;  // in bytes

 private:
  std::map<std::string, u32, std::less<>> controls_;
  std::vector<std::string_view> texts_;  // by control
  std::vector<bool> is_stop_;            // by control
  ByteSet first_bytes_;
};

}  // namespace maskwright
