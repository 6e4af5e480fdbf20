// Spells a text in the fewest tokens.
#pragma once

#include "tokens/stops.hpp"

namespace maskwright {

// A stop token is never text. One that a grammar names is the reply's own stop, which is paid for apart, so it costs
// nothing here. No lock: it is immutable. The trie and the stops must outlive it.
class Speller {
 public:
  Speller(const Trie& trie, const Stops& stops);

  // For each offset up to the text's length, the cost of the rest; kHuge if the tokens cannot spell it.
  Vector<u32> costs(std::string_view text) const;
  u32 cost(std::string_view text) const { return text.empty() ? 0 : costs(text)[0]; }
  // The tokens, of a text that can be spelled.
  Vector<u32> spell(std::string_view text) const;

  ByteSet single_bytes;            // that are tokens
  bool has_plain_bytes = true;     // printable ASCII, and what continues a character, are all among them
  bool has_all_text_bytes = true;  // so is every byte that UTF-8 uses

 private:
  struct Offer {
    u32 token, cost;  // kHuge if none will do
  };
  Offer best_of(Span<const u32> tokens) const;

  const Trie& trie_;
  const Stops& stops_;
};

}  // namespace maskwright
