#include "tokens/splits.hpp"

#include "base/workers.hpp"

namespace maskwright {
namespace {

const Split kNoTokens;

class SplitWalk {
 public:
  SplitWalk(const Trie& trie, Automaton& automaton) : trie_(trie), automaton_(automaton) {}

  const Split* run(const Exits& from, const State* state, SharedArena& arena) {
    Fuel::spend(10 + from.count);
    for (u32 i = 0; i < from.count; ++i) {
      const State* next = automaton_.step(state, from.bytes[i]);
      if (next != automaton_.dead()) take(from.node(i), state, next);
    }
    if (inside_.empty() && exits_.empty()) return &kNoTokens;
    Split* split = arena.make(Split{inside_.keep(trie_, arena), {}, match_length_});
    if (from.nodes) drop_repeated_exits();
    if (!exits_.empty()) split->exits = keep_exits(split, arena);
    return split;
  }

 private:
  // `before` and `after` are the live states round the node's byte. Returns whether all tokens below are inside.
  bool take(u32 index, const State* before, const State* after) {
    const TrieNode& node = trie_.nodes[index];
    match_length_ = std::max(match_length_, after->match_length);
    const bool is_safe = !(node.groups & ~before->safe) && node.characters <= before->safe_length;
    if (node.children && is_safe) {
      match_length_ = std::max(match_length_, before->term->facts.reach);
    } else if (node.children && (before != after || node.groups & ~automaton_.loops(before))) {
      return deeper([&] { return descend(node, after); });
    }
    inside_.add_subtree(node);
    return true;
  }

  bool descend(const TrieNode& node, const State* state) {
    Fuel::spend(1 + node.children);
    inside_.add_own(node);
    bool all = true;
    for (u32 child = node.first_child, end = child + node.children; child < end; ++child) {
      const State* next = automaton_.step(state, trie_.bytes[child]);
      if (next != automaton_.dead() && take(child, state, next)) continue;
      all = false;
      if (state->accepting) exits_.push_back(child);
    }
    return all;
  }

  // Exits lie inside one another, so a walk from them can meet a node once for each that holds it.
  void drop_repeated_exits() {
    constexpr std::size_t kFewExits = 256;
    Fuel::spend(3 * exits_.size());
    if (exits_.size() <= kFewExits) {
      std::sort(exits_.begin(), exits_.end());
      exits_.erase(std::unique(exits_.begin(), exits_.end()), exits_.end());
      return;
    }
    Vector<u32> is_met(words_for(trie_.nodes.size()));
    auto is_repeated = [&](u32 node) {
      const bool was_met = has_bit(is_met.data(), node);
      set_bit(is_met.data(), node);
      return was_met;
    };
    exits_.erase(std::remove_if(exits_.begin(), exits_.end(), is_repeated), exits_.end());
  }

  // Sorts them by their byte.
  Exits keep_exits(const Split* owner, SharedArena& arena) const {
    Fuel::spend(40 + exits_.size() / 2);
    u32 starts[257] = {};
    for (const u32 node : exits_) ++starts[trie_.bytes[node] + 1];
    const Span<u32> nodes = arena.zeros<u32>(exits_.size());
    const Span<u8> bytes = arena.zeros<u8>(exits_.size());
    Exits exits{owner, bytes.data, nodes.data, 0, nodes.size, {}};
    for (u32 byte = 0; byte < 256; ++byte) {
      if (starts[byte + 1]) exits.byte_set.add(byte);
      starts[byte + 1] += starts[byte];
      std::fill(bytes.data + starts[byte], bytes.data + starts[byte + 1], u8(byte));
    }
    for (const u32 node : exits_) nodes[starts[trie_.bytes[node]]++] = node;
    return exits;
  }

  const Trie& trie_;
  Automaton& automaton_;
  Stretches inside_;
  Vector<u32> exits_;
  u32 match_length_ = 0;
};

}  // namespace

const Split* walk_split(const Trie& trie, Automaton& automaton, SharedArena& arena, const Exits& from,
                        const State* state) {
  return SplitWalk(trie, automaton).run(from, state, arena);
}

}  // namespace maskwright
