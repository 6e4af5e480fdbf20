#include "match/decider.hpp"

#include "base/workers.hpp"

namespace maskwright {
namespace {

class Decider {
 public:
  Decider(Parser& parser, Budget* budget, Room room, const Stretches& undecided, u32* row)
      : parser_(parser), trie_(parser.store.trie), budget_(budget), room_(room), row_(row) {
    wanted_.resize(words_for(trie_.order.size()));
    for (const auto& [begin, end] : undecided) {
      Fuel::spend(2 + (end - begin) / 256);
      set_bits(wanted_.data(), begin, end);
    }
  }

  void walk(const Exits& exits, const Position* position) {
    Fuel::spend(2 * exits.count);
    for (u32 i = 0; i < exits.count; ++i) {
      const u32 index = exits.node(i);
      const TrieNode& node = trie_.nodes[index];
      if (!is_wanted(node.begin, node.end)) continue;
      const Position* next = parser_.step(position, exits.bytes[i]);
      if (!next) continue;
      judge(index, *next);
      if (node.children) deeper([&] { walk(trie_.below(index), next); });
    }
  }

  // The tokens that end at the node lead to this position.
  void judge(u32 index, const Position& position) {
    const TrieNode& node = trie_.nodes[index];
    if (!is_wanted(node.begin, node.own_end) || (budget_ && !budget_->fits(position, room_))) return;
    for (const u32 token : trie_.own_tokens(index)) set_bit(row_, token);
  }

 private:
  // Whether a token of the stretch is undecided, and not allowed already. Those that are allowed are struck off.
  bool is_wanted(u32 begin, u32 end) {
    u64 steps = 0;
    u32 at = begin;
    for (; at < end; ++steps) {
      if (!(wanted_[at / 32] >> at % 32)) {
        const u32 *first = wanted_.data() + at / 32 + 1, *last = wanted_.data() + words_for(end);
        const u32 skipped = u32(std::find_if(first, last, [](u32 word) { return word; }) - first);
        at = (at | 31) + 1 + 32 * skipped;
        steps += skipped / 8;
      } else if (has_bit(wanted_.data(), at) && !has_bit(row_, trie_.order[at])) {
        break;
      } else {
        clear_bit(wanted_.data(), at++);
      }
    }
    if (steps > 8) Fuel::spend(steps / 4);
    return at < end;
  }

  Parser& parser_;
  const Trie& trie_;
  Budget* const budget_;
  const Room room_;
  u32* const row_;
  Vector<u32> wanted_;  // bits, by place in `Trie::order`
};

}  // namespace

void decide(Parser& parser, Budget* budget, const Position& position, Room room, const Exits& all,
            const Stretches& undecided, u32* row) {
  const Trie& trie = parser.store.trie;
  const Position* start = parser.intern(position);
  if (!start) return;
  Decider decider(parser, budget, room, undecided, row);
  if (const u32 space = &all == &trie.unspaced ? trie.child(0, ' ') : 0) decider.judge(space, *start);
  decider.walk(all, start);
}

}  // namespace maskwright
