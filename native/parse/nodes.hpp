// The nodes of a grammar. grammar/nodes.py says what each kind means. No lock: a program's nodes are immutable.
#pragma once

#include "parse/words.hpp"
#include "text/pattern.hpp"
#include "tokens/trie.hpp"

namespace maskwright {

struct Node;

struct Extra {
  static constexpr u32 kPlenty = kHuge - 1;

  const Node *key, *value;
  u32 capacity;
  bool required;
};

// Cases for some of the declared keys, of which one must hold. A set of cases is a word of bits.
struct Clause {
  struct Demand {
    const Node* value;
    bool required;
  };

  Span<u32> keys;
  Span<Demand> demands;  // by case, then by key
  u32 cases;
  u64 possible;

  const Demand& demand(u32 which, u32 column) const { return demands[std::size_t(which) * keys.size + column]; }
  template <class Test>
  u64 select(u64 among, u32 column, Test test) const {
    Fuel::spend(1 + cases / 4);
    for (u32 which = 0; which < cases; ++which) {
      if (!test(demand(which, column))) among &= ~(u64(1) << which);
    }
    return among;
  }
};

// Keys are numbered as in the node's `words`. A key's position is its place in the declared order.
struct Members {
  struct Seat {
    u32 clause = kInfinite, column = 0;
  };

  const Node *first, *separator, *infix;
  Span<const Node*> values;
  Span<u32> key_at, position_of;
  Span<u32> required;
  Span<u32> required_bits, possible_bits;
  Span<u32> possible_from;  // by position: how many possible keys there are from it on
  Span<Extra> extras;
  Span<Clause> clauses;
  Span<Seat> seats;  // by key, if there are clauses
  bool ordered, ascending;
};

struct Distinct {
  const Node* separator;
  Span<const Node*> values;  // by position; the last serves for all later ones
  Span<const Node*> spares;  // likewise, or none; each is a words node

  const Node* value(u32 index) const { return values[std::min(index, values.size - 1)]; }
  const Node* spare(u32 index) const { return spares.empty() ? nullptr : spares[std::min(index, spares.size - 1)]; }
};

struct Node {
  enum Kind : u8 { kTerminal, kWords, kSequence, kChoice, kRepeat, kMembers, kTokens, kCounted, kDistinct, kCaptured };

  Kind kind = kChoice;
  bool possible = true;  // it matches something
  bool nullable = false;
  bool escaped = false;         // of a terminal
  bool negated = false;         // of tokens
  bool spares_stops = false;    // of negated tokens: it matches no stop token
  bool is_vouched = false;      // of a counted node: it can be matched within its count, whatever its item costs
  bool has_one_way_in = false;  // It is entered only as its one parent is, so at most once at a place in the text.
  u32 id = 0;
  u32 least = 0, most = 0;
  const Pattern* pattern = nullptr;
  Span<const Node*> items;  // every node that this one refers to
  Words words;              // its texts, its declared keys, or the names of its tokens or its capture
  Members* members = nullptr;
  const Distinct* distinct = nullptr;
  Span<IdRange> ids;  // Once the program is tailored to a vocabulary, these alone say which tokens, in order.

  // Whether it starts a thread of its own, in place of its items.
  bool is_leaf() const { return kind == kTerminal || kind == kWords || kind == kTokens || kind == kCounted; }
  bool has_token(u32 token) const {
    const IdRange* range = std::partition_point(ids.begin(), ids.end(), [&](IdRange it) { return it.end <= token; });
    return range != ids.end() && range->begin <= token;
  }
};

}  // namespace maskwright
