// Cuts a text into the tokens that a model would write it in, knowing only the vocabulary and this reply.
//
// Tokenizers split a text into words and then merge pairs, the pair with the lowest id first. Their rules for words
// differ, but no token crosses a word, so the vocabulary itself rules out most cuts that a tokenizer would not make.
// Where the reply has spelled the same text before, that spelling wins.
#pragma once

#include "guess/recall.hpp"
#include "tokens/stops.hpp"

namespace maskwright {

constexpr u32 kNoToken = kInfinite;

// No lock: it has one owner.
class Cutter {
 public:
  // The trie and the stops must outlive it.
  Cutter(const Trie& trie, const Stops& stops);

  // Three tokens in a row.
  void learn(u32 before, u32 token, u32 after) { followers_[key_of(before, token)] = after; }
  // The first token of a text that follows `before`, or kNoToken.
  u32 first_token(u32 before, std::string_view text) const;
  // How many bytes that token may depend on, as far as these show.
  std::size_t reach(std::string_view text) const;
  // Whether the token and the byte after it would have been one token.
  bool would_absorb(u32 token, u8 byte) const;

 private:
  static u64 key_of(u32 before, u32 token) { return mix(mix(0, before), token); }
  std::size_t first_word(std::string_view text) const;
  u32 token_at(u32 node) const;
  u32 node_of(u32 node, std::string_view text) const;
  u32 first_by_merging(std::string_view word) const;

  const Trie& trie_;
  const Stops& stops_;
  const bool marks_take_breaks_;  // as in Llama 3, and unlike GPT-2 and SentencePiece
  Recall<u32, 1024> followers_;
};

}  // namespace maskwright
