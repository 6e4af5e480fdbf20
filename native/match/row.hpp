// One row of a mask while it is being built.
#pragma once

#include "tokens/token_set.hpp"

namespace maskwright {

// Sets are gathered first and written together, so that a usual mask is one pass over its words.
// Lock: the workspace's mutex.
class Row {
 public:
  explicit Row(const Trie& trie) : trie_(trie) {}

  void start(Span<u32> words);
  void add(const TokenSet& tokens);
  // Writes what has been added since the last time. The first time, it writes all words.
  void write();

  bool has_additions() const { return has_additions_; }
  // Of a row that is written.
  bool has_all(const Exits& exits) const;

 private:
  const Trie& trie_;
  Span<u32> words_;
  bool is_written_ = false, has_additions_ = false;
  Vector<const u32*> dense_;
  std::size_t dense_written_ = 0;
  Vector<Span<const u32>> sparse_;
};

}  // namespace maskwright
