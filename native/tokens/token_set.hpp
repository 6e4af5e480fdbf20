// Sets of tokens, gathered from walks of the trie and kept in the form that is quickest to add to a mask.
#pragma once

#include "tokens/trie.hpp"

namespace maskwright {

struct TokenSet {
  Span<const u32> words;  // bits, as in a mask, if `dense`; otherwise token ids
  bool dense = false;
};

// Setting a bit for each of so many tokens is as quick as merging all words.
inline bool is_sparse(std::size_t tokens, const Trie& trie) { return tokens * 12 <= trie.everything.size(); }

// The union of some sets, as few sets: the dense ones as they are, and one for all the others. No lock: it has one
// owner.
class TokenUnion {
 public:
  explicit TokenUnion(const Trie& trie) : trie_(trie) {}

  // It comes before each use.
  void clear();
  void add(const TokenSet& set);
  bool has_subtree(const TrieNode& node) const;
  Span<const TokenSet> keep(SharedArena& arena);

 private:
  const Trie& trie_;
  Vector<TokenSet> shared_;
  Vector<u32> ids_, bits_;  // the tokens of the other sets, both ways
};

// Stretches of `Trie::order`.
class Stretches {
 public:
  struct Stretch {
    u32 begin, end;
  };

  void add(u32 begin, u32 end) {
    if (begin == end) return;
    if (!list_.empty() && list_.back().end == begin) {
      list_.back().end = end;
    } else {
      list_.push_back({begin, end});
    }
  }
  void add_subtree(const TrieNode& node) { add(node.begin, node.end); }
  void add_own(const TrieNode& node) { add(node.begin, node.own_end); }
  void clear() { list_.clear(); }

  bool empty() const { return list_.empty(); }
  std::size_t count() const {
    std::size_t tokens = 0;
    for (const auto& [begin, end] : list_) tokens += end - begin;
    return tokens;
  }
  template <class Visit>
  void each_token(const Trie& trie, Visit visit) const {
    for (const auto& [begin, end] : list_) std::for_each(trie.order.data() + begin, trie.order.data() + end, visit);
  }
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }

  TokenSet keep(const Trie& trie, SharedArena& arena) const;

 private:
  Vector<Stretch> list_;
};

}  // namespace maskwright
