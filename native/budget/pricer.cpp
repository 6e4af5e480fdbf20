#include "budget/pricer.hpp"

#include <map>

#include "base/workers.hpp"
#include "text/census.hpp"

namespace maskwright {
namespace {

constexpr u32 kRestOfSymbol = kWidestSymbol - 1;  // bytes, after a token that ends inside one
constexpr u32 kFarFromEnd = 8;                    // symbols; a term that needs more is probably counting them down
constexpr u32 kMostExplored = 8192;               // derivatives
constexpr Survey kUnknown = {kInfinite, kInfinite};

class TierWalk {
 public:
  TierWalk(Store& store, Endings& endings) : trie_(store.trie), automaton_(store.automaton), endings_(endings) {}

  const Tiers* run(const Exits& from, const State* state, SharedArena& arena) {
    Fuel::spend(10 + from.count / 2);
    for (u32 i = 0; i < from.count; ++i) {
      const State* next = automaton_.step(state, from.bytes[i]);
      if (next != automaton_.dead()) take(trie_.nodes[from.node(i)], state, next);
    }
    Vector<Tiers::Tier> tiers;
    for (const auto& [price, tokens] : by_price_)
      tiers.push_back({price.first, price.second, tokens.keep(trie_, arena)});
    result_.tiers = arena.copy(tiers);
    return arena.make(result_);
  }

 private:
  void take(const TrieNode& node, const State* before, const State* after) {
    // A token that ends inside a character is in another state, so only ASCII subtrees are taken whole.
    if (before == after && !(node.groups & ~(automaton_.loops(before) & kAsciiGroups))) {
      if (after->accepting) result_.overlap.add(automaton_.first(after));
      return tier_of(after).add_subtree(node);
    }
    Fuel::spend(2 + node.children);
    if (node.begin != node.own_end) tier_of(after).add_own(node);
    for (u32 child = node.first_child; child < node.first_child + node.children; ++child) {
      const State* next = automaton_.step(after, trie_.bytes[child]);
      if (next == automaton_.dead()) continue;
      if (after->accepting) result_.overlap.add(trie_.bytes[child]);
      deeper([&] { take(trie_.nodes[child], after, next); });
    }
  }

  Stretches& tier_of(const State* state) {
    return *by_state_.get(address(state), 0, [&] {
      const Ending& ending = endings_.of(state);
      result_.survey = {std::max(result_.survey.cost, ending.cost), std::max(result_.survey.length, ending.length)};
      return &by_price_[{ending.cost, ending.outcome}];
    });
  }

  const Trie& trie_;
  Automaton& automaton_;
  Endings& endings_;
  Tiers result_;
  std::map<std::pair<u32, u64>, Stretches> by_price_;
  Arena scratch_;
  Memo<Stretches, false> by_state_{scratch_};
};

}  // namespace

Pricer::Pricer(Store& store, const Stops& stops, SharedArena& arena)
    : speller(store.trie, stops),
      endings(store.automaton, speller, arena),
      store_(store),
      automaton_(store.automaton),
      arena_(arena),
      tiers_(arena),
      explored_(arena),
      among_(arena) {}

// At a token a byte. A searched ending need not be the shortest, so only `upper` bounds its length.
u32 Pricer::dearest_ever(const State* state) const {
  const Facts& facts = state->term->facts;
  if (facts.plain && facts.narrow && speller.has_plain_bytes) return plus(facts.reach, kRestOfSymbol);
  if (!speller.has_all_text_bytes) return kInfinite;
  return plus(times(facts.plain ? facts.reach : facts.upper, kWidestSymbol), kRestOfSymbol);
}

bool Pricer::all_fit(const Exits& from, const State* state, const Split& split, i64 room) {
  if (dearest_ever(state) <= room) return true;
  const Facts& facts = state->term->facts;
  if (facts.has_long_most && !facts.has_long_least && room >= kRestOfSymbol) {
    // Each count is a state of its own, too many to price. Without the count, the endings are no shorter.
    const Clamped clamped = automaton_.terms.clamp(state->term);
    const Survey loose = survey(from, automaton_.counterpart(state, clamped.term), split);
    const bool stands_in = loose.cost < kHuge && store_.leaves_room(clamped.most, loose.length);
    if (stands_in && plus(times(loose.length, kWidestSymbol), kRestOfSymbol) <= room) return true;
  }
  return survey(from, state, split).cost <= room;
}

Survey Pricer::survey(const Exits& from, const State* state, const Split& split) {
  const bool is_worth_exploring = split.inside.dense && state->term->facts.lower > kFarFromEnd;
  if (is_worth_exploring && speller.has_plain_bytes) {
    const Survey explored =
        *explored_.get(address(state->term), state->escaped, [&] { return arena_.make(explore(state)); });
    if (explored.cost < kHuge) return explored;
  }
  return tiers(from, state).survey;
}

// A term that counts down is a new state after every token, and has few derivatives within a token's length.
Survey Pricer::explore(const State* state) {
  Terms& terms = automaton_.terms;
  Vector<const Term*> found = {state->term};
  Set<const Term*> seen = {state->term, terms.nothing()};
  u32 derivatives = 0;
  std::size_t at = 0;
  for (u32 depth = 0; depth < store_.trie.alphabet.longest_token; ++depth) {
    for (const std::size_t end = found.size(); at < end; ++at) {
      const u32 classes = terms.partition(found[at]).examples.size;
      if ((derivatives += classes) > kMostExplored) return kUnknown;
      Fuel::spend(4 * classes);
      for (u32 symbol_class = 0; symbol_class < classes; ++symbol_class) {
        const Term* next = terms.derive(found[at], symbol_class);
        if (seen.insert(next).second) found.push_back(next);
      }
    }
  }
  Survey most;
  for (const Term* term : found) {
    const Ending& ending = endings.of(term, state->escaped);
    most = {std::max(most.cost, plus(ending.cost, kRestOfSymbol)), std::max(most.length, plus(ending.length, 1))};
  }
  return most;
}

const Tiers& Pricer::tiers(const Exits& from, const State* state) {
  return *tiers_.get(address(from.identity), address(state),
                     [&] { return TierWalk(store_, endings).run(from, state, arena_); });
}

u32 Pricer::cost_among(const State* state, u64 texts) {
  if (state == automaton_.dead()) return kInfinite;
  return *among_.get(address(state), texts, [&] { return arena_.make(count_among(state, texts)); });
}

// Goes on at a token a byte until there are enough prefixes. One of them is then the start of no text that is ruled
// out, and `Budget::free_key` finds it.
u32 Pricer::count_among(const State* start, u64 texts) {
  Vector<std::pair<u32, u64>> whole, ways;  // a cost, and how many texts have it
  u32 depth = 0;
  for (Census census(automaton_, start, texts, speller.single_bytes); !census.level().empty(); census.advance()) {
    ways = whole;
    for (const auto& [state, prefixes] : census.level()) {
      ways.emplace_back(plus(depth, endings.of(state).cost), prefixes);
      if (state->accepting) whole.emplace_back(depth, prefixes);
    }
    Fuel::spend(4 * ways.size());
    std::sort(ways.begin(), ways.end());
    u64 found = 0;
    for (const auto& [cost, number] : ways) {
      if ((found += number) >= texts) return cost;
    }
    ++depth;
  }
  return whole.empty() ? kHuge : whole.back().first;  // the longest of fewer texts
}

}  // namespace maskwright
