// Sets of tokens, gathered from walks of the trie and kept in the form that is quickest to add to a mask.
#pragma once

#include "tokens/trie.hpp"

namespace maskwright {

struct TokenSet {
  Span<const u32> words;  // bits, as in a mask, if `dense`; otherwise token ids
  bool dense = false;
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
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }

  TokenSet keep(const Trie& trie, SharedArena& arena) const;

 private:
  Vector<Stretch> list_;
};

}  // namespace maskwright
