// A grammar's nodes (grammar/nodes.py), checked, with the parts that can match nothing marked. It is immutable and
// belongs to no vocabulary.
#pragma once

#include <functional>

#include "text/pattern.hpp"

namespace maskwright {

// The sorted texts that share their first `depth` bytes: a node of a trie that is never built.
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
  Range narrow(Range range, u8 byte) const;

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

struct Node;

struct Extra {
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
    for (u32 which = 0; which < cases; ++which) {
      if (!test(demand(which, column))) among &= ~(u64(1) << which);
    }
    return among;
  }
};

// Keys are numbered as in the node's `words`. A key's position is its place in the declared order.
struct Members {
  const Node *first, *separator, *infix;
  Span<const Node*> values;
  Span<u32> key_at, position_of;
  Span<u32> required;
  Span<u32> required_bits, possible_bits;
  Span<u32> possible_from;  // by position: how many possible keys there are from it on
  Span<Extra> extras;
  Span<Clause> clauses;
  struct Seat {
    u32 clause = kInfinite, column = 0;
  };
  Span<Seat> seats;  // by key, if there are clauses
  bool ordered;
};

struct Node {
  enum Kind : u8 { kTerminal, kWords, kSequence, kChoice, kRepeat, kMembers };

  Kind kind = kChoice;
  bool possible = true;  // it matches something
  bool nullable = false;
  bool escaped = false;
  u32 id = 0;
  u32 least = 0, most = 0;
  const Pattern* pattern = nullptr;
  Span<const Node*> items;  // every node that this one refers to
  Words words;
  Members* members = nullptr;
};

// What the leaves of a program cost, and from that the least that each node does.
struct Prices {
  std::function<u32(const Node& terminal)> terminal;
  std::function<u32(const Node& terminal, u64 among)> extra_key;  // see `Automaton::cost_among`
  std::function<u32(u32 text)> text;
  const std::vector<u32>& nodes;
  const u32* cheapest_keys = nullptr;  // if known: from each `Words::first`, the node's keys by cost
};

struct Costs;

class Program {
 public:
  Program(std::vector<std::int64_t> code, std::vector<std::shared_ptr<const Pattern>> patterns,
          const std::vector<std::string_view>& texts, u32 threads, u32 search_states);

  // Fills `costs`, which `prices.nodes` refers to, with a least fixed point.
  void solve(const Prices& prices, std::vector<u32>& costs) const;

  // As given, for pickling.
  const std::vector<std::int64_t> code;
  const std::vector<std::shared_ptr<const Pattern>> patterns;
  std::vector<std::string_view> given_texts;
  const u32 threads, search_states;

  std::vector<Node> nodes;              // the root is first
  std::vector<std::string_view> texts;  // by `Words::first`

  // The costs in tokens on the store that last asked for them.
  mutable std::mutex costs_mutex;
  mutable std::shared_ptr<const Costs> costs;

 private:
  struct Cursor {
    Reader reader;
    std::size_t patterns = 0, texts = 0;
  };

  void read(Cursor& cursor, Node& node);
  void read_members(Cursor& cursor, Node& node);
  void read_clause(Cursor& cursor, Members& members, u32 index, std::vector<const Node*>& items);
  std::vector<u32> read_words(Cursor& cursor, Node& node, u32 count);
  const Node* reference(Cursor& cursor);
  void prune();

  Arena arena_;
  std::vector<u32> parents_, parent_starts_;
};

}  // namespace maskwright
