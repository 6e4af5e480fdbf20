#include "tokens/splits.hpp"

#include "base/workers.hpp"
#include "tokens/store.hpp"

namespace maskwright {
namespace {

const Split kNoTokens;

// A state that can start with fewer bytes reaches too few tokens to pay for the sieve.
constexpr u32 kBytesOfBroadState = 24;

// Whether the state is live after any run of the groups that is no longer than this.
bool reads_any(const State& state, Groups groups, u32 characters) {
  return !(groups & ~state.safe.groups) && characters <= state.safe.length;
}

// What both walks do at a node whose byte the terminal can read.
class Walk {
 public:
  explicit Walk(Store& store) : trie_(store.trie), automaton_(store.automaton) {}

  u32 match_length = 0;  // will do after any token that is inside

 protected:
  // Whether all tokens below are inside, if they hold only so many characters of the groups from the node's byte on.
  // `before` and `after` are the live states round that byte.
  bool takes_unseen(const TrieNode& node, const State* before, const State* after, Groups groups, u32 characters) {
    match_length = std::max(match_length, after->match_length);
    if (!node.children) return true;
    for (const State* state : {after, before}) {
      if (!reads_any(*state, groups, characters)) continue;
      const u32 reach = std::min({state->safe.reach, before->term->facts.reach, after->term->facts.reach});
      match_length = std::max(match_length, reach);
      return true;
    }
    return before == after && !(groups & ~automaton_.loops(before));
  }

  const Trie& trie_;
  Automaton& automaton_;
};

// Follows every token for as long as the terminal can read it.
class SplitWalk : public Walk {
 public:
  using Walk::Walk;

  // Returns whether all tokens below are inside.
  bool take(u32 index, const State* before, const State* after) {
    const TrieNode& node = trie_.nodes[index];
    if (!takes_unseen(node, before, after, node.groups, node.characters)) {
      return deeper([&] { return descend(node, after); });
    }
    inside.add_subtree(node);
    return true;
  }

  Stretches inside;
  Vector<u32> exits;

 private:
  bool descend(const TrieNode& node, const State* state) {
    Fuel::spend(1 + node.children);
    inside.add_own(node);
    bool all = true;
    for (u32 child = node.first_child, end = child + node.children; child < end; ++child) {
      const State* next = automaton_.step(state, trie_.bytes[child]);
      if (next != automaton_.dead() && take(child, state, next)) continue;
      all = false;
      if (state->accepting) exits.push_back(child);
    }
    return all;
  }
};

// Splits all tokens by the inside of a JSON string that only its closing quote follows.
//
// The sieve strikes out the tokens that are too long or hold a character that the term never reads, so this walk can
// pass over subtrees that hold some. It strikes out those with a quote or a backslash too. They have a small trie of
// their own, which gives the exits and the escapes.
class QuotedWalk : Walk {
 public:
  QuotedWalk(Store& store, const State* state) : Walk(store), store_(store), start_(state), escapes_(store) {
    const Facts& facts = state->term->facts;
    struck_ = kEscapedGroups | (facts.alphabet & ~kAsciiGroups ? kAsciiGroups & ~facts.alphabet : ~facts.alphabet);
    longest_ = facts.upper;
    for (u32 byte = 0; byte < 256; ++byte) is_struck_[byte] = struck_ & Sieve::group_of_byte(u8(byte));
  }

  const Split* run() {
    descend(trie_.nodes[0], start_, 0);
    follow_ways_to_quotes();
    Vector<u32>& exits = escapes_.exits;
    auto is_no_quote = [&](u32 node) { return trie_.bytes[node] != '"'; };
    exits.erase(std::remove_if(exits.begin(), exits.end(), is_no_quote), exits.end());
    match_length = std::max(match_length, escapes_.match_length);
    return store_.arena.make(Split{inside(), store_.exit_sets.of_ordered(exits), match_length});
  }

 private:
  // So many `characters` have begun before the children.
  void descend(const TrieNode& parent, const State* state, u32 characters) {
    Fuel::spend(1 + parent.children);
    const u32 room = shortfall(longest_, characters);
    for (u32 child = parent.first_child, end = child + parent.children; child < end; ++child) {
      const u8 byte = trie_.bytes[child];
      if (is_struck_[byte]) continue;
      const TrieNode& node = trie_.nodes[child];
      const State* next = automaton_.step(state, byte);
      if (next == automaton_.dead()) {
        refused_.add_subtree(node);
      } else if (takes_unseen(node, state, next, node.groups & ~struck_, std::min<u32>(node.characters, room))) {
        passed_.add_subtree(node);
      } else {
        passed_.add_own(node);
        deeper([&] { descend(node, next, characters + starts_character(byte)); });
      }
    }
  }

  void follow_ways_to_quotes() {
    const std::vector<Sieve::Stop>& stops = store_.sieve.ways_to_quotes;
    Vector<const State*> states(trie_.alphabet.longest_token + 1);  // by depth
    states[0] = start_;
    for (u32 at = 0; at < stops.size();) {
      Fuel::spend(1);
      const Sieve::Stop& stop = stops[at];
      const State* before = states[stop.depth];
      const State* after = states[stop.depth + 1] = automaton_.step(before, stop.byte);
      const bool is_live = after != automaton_.dead();
      if (stop.byte == '"' && stop.depth && before->accepting) escapes_.exits.push_back(stop.node);
      if (stop.byte == '\\' && is_live) escapes_.take(stop.node, before, after);
      at = is_live ? at + 1 : stop.skip;
    }
  }

  TokenSet inside() {
    const std::size_t passed = passed_.count(), refused = refused_.count();
    if (!passed) return escapes_.inside.keep(trie_, store_.arena);
    const Span<const u32> sifted = store_.without(struck_);
    if (is_sparse(passed + escapes_.inside.count(), trie_)) return sparse_inside(sifted);
    Fuel::spend(std::min(passed, refused) / 4);
    const Span<u32> bits = refused < passed ? store_.arena.copy(sifted.data, sifted.size) : passed_among(sifted);
    if (refused < passed) refused_.each_token(trie_, [&](u32 token) { clear_bit(bits.data, token); });
    store_.sieve.strike_longer(longest_, bits);
    escapes_.inside.each_token(trie_, [&](u32 token) { set_bit(bits.data, token); });
    return {bits, true};
  }

  Span<u32> passed_among(Span<const u32> sifted) {
    const Span<u32> bits = store_.arena.zeros<u32>(sifted.size);
    passed_.each_token(trie_, [&](u32 token) { set_bit(bits.data, token); });
    for (u32 word = 0; word < bits.size; ++word) bits.data[word] &= sifted.data[word];
    return bits;
  }

  TokenSet sparse_inside(Span<const u32> sifted) {
    Vector<u32> ids;
    passed_.each_token(trie_, [&](u32 token) {
      Fuel::spend(1);
      if (has_bit(sifted.data, token) && !store_.sieve.is_longer(token, longest_)) ids.push_back(token);
    });
    escapes_.inside.each_token(trie_, [&](u32 token) { ids.push_back(token); });
    return {store_.arena.copy(ids), false};
  }

  Store& store_;
  const State* const start_;
  Groups struck_;
  u32 longest_;
  bool is_struck_[256];  // by byte

  // A token that the sieve strikes out may be in either, or in neither.
  Stretches passed_, refused_;
  SplitWalk escapes_;
};

}  // namespace

const Split* walk_split(Store& store, const Exits& from, const State* state) {
  const ByteSet& first = store.automaton.first(state);
  if (&from == &store.quoted && !state->partial && first.count() >= kBytesOfBroadState)
    return QuotedWalk(store, state).run();
  SplitWalk walk(store);
  from.each_among(first, [&](u8 byte, u32 node) {
    Fuel::spend(1);
    walk.take(node, state, store.automaton.step(state, byte));
  });
  if (walk.inside.empty() && walk.exits.empty()) return &kNoTokens;
  return store.arena.make(
      Split{walk.inside.keep(store.trie, store.arena), store.exit_sets.of(walk.exits), walk.match_length});
}

}  // namespace maskwright
