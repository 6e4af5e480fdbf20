// Sets of exits, interned by their nodes. Splits are remembered by the set that they split, so terminals that leave the
// same remainders, or that can read only the same few of them, share all the work that follows.
#pragma once

#include "base/tables.hpp"
#include "tokens/trie.hpp"

namespace maskwright {

// Safe on any thread; see tables.hpp. An empty set is null.
class ExitSets {
 public:
  ExitSets(const Trie& trie, SharedArena& arena) : trie_(trie), arena_(arena), sets_(arena) {}

  // The nodes may repeat and come in any order. It reorders them.
  const Exits* of(Vector<u32>& nodes);
  // The nodes are distinct, and in the order of their bytes.
  const Exits* of_ordered(const Vector<u32>& nodes);
  // Those of the exits that start with one of the bytes.
  const Exits* narrowed(const Exits& exits, const ByteSet& bytes);

 private:
  struct Interned {
    u64 hash;
    Exits exits;
  };

  void sort_distinct(Vector<u32>& nodes) const;

  const Trie& trie_;
  SharedArena& arena_;
  Interner<Interned> sets_;
};

}  // namespace maskwright
