// The frames and histories of a matcher and its forks, and what can be asked of a history.
#pragma once

#include "match/grammar.hpp"
#include "match/masker.hpp"

namespace maskwright {

// A reply so far, the last token first. No lock: it is immutable.
struct History {
  const History* before;
  Position position;
  u32 token, count;
  u32 max_tokens;           // of the whole reply, or kInfinite
  Span<const u32> witness;  // tokens that are known to fit next, though the budget cannot see that they do
  bool stopped;
};

// It only grows. A matcher that finds it outgrown replays its tokens into a new one.
// Lock: `mutex` guards all of it but its sizes.
class Workspace {
 public:
  // Only with `has_budget` may its histories have a `max_tokens`.
  static std::shared_ptr<Workspace> make(std::shared_ptr<const Tailored> tailored, std::shared_ptr<Cache> cache,
                                         bool has_budget);

  // Under a budget: whether there is a reply that the tokens are known to spell.
  bool knows_a_reply() { return budget_->cost_of_start(parser_.start()) < kHuge / 2; }
  // With no tokens. Throws BudgetError if no known reply fits; `given` is for that message.
  const History* start(u32 max_tokens, i64 given);
  // The same tokens under another budget. Throws BudgetError if no known way to finish fits in it.
  const History* with_tokens_left(const History& history, i64 left);
  // The history in this workspace of one that another holds. `before` is that of the one before it, if it has any.
  const History* copy(const History& other, const History* before);

  void fill(const History& history, Span<u32> row) { fill_and_witness(history, row); }
  // Null if the token is not allowed.
  const History* after(const History& history, i64 token);
  bool grammar_allows(const History& history, i64 token);
  bool can_stop(const History& history);
  // They spell the forced text without its last `held_back` bytes.
  std::vector<u32> forced_tokens(const History& history, u32 held_back);

  Parser& parser() { return parser_; }

  std::size_t bytes() const { return parser_.arena.bytes() + (own_pricer_ ? own_pricer_->arena.bytes() : 0); }
  // Sets the sizes past which it is outgrown, from those that it has now.
  void allow_growth(std::size_t full_cache_bytes);
  bool has_grown() const { return bytes() > most_bytes_; }
  bool is_outgrown() const { return has_grown() || cache_->bytes() > most_cache_bytes_; }

  CallMutex mutex;

 private:
  Workspace(std::shared_ptr<const Tailored> tailored, std::shared_ptr<Cache> cache, bool has_budget);

  bool is_unspaced(const History& history) const { return !history.count && trie_.drops_leading_space; }
  Room room_after_next(const History& history) const {
    return history.max_tokens == kInfinite ? kUnlimited : Room(history.max_tokens) - history.count - 2;
  }
  bool allows_stop(const History& history, u32 stop);
  // Whatever the budget says. Not live if the grammar refuses the token.
  History read(const History& history, i64 token);
  bool add_stops(const History& history, Span<u32> row);
  // Returns the witness whose first token the row offers, if there is one.
  Span<const u32> fill_and_witness(const History& history, Span<u32> row);
  Vector<u32> next_witness(const History& history, Room room);
  Vector<u32> tightest_reply(const History& start, u32 cost);
  Bytes forced_bytes(const History& history);

  const std::shared_ptr<const Tailored> tailored_;
  const std::shared_ptr<Cache> cache_;
  const Trie& trie_;
  const Stops& stops_;
  const std::unique_ptr<OwnPricer> own_pricer_;
  Pricer& pricer_;
  const std::shared_ptr<const Costs> costs_;  // null if nothing is counted
  Parser parser_;
  std::optional<Budget> budget_;
  Masker masker_;
  std::size_t most_bytes_ = 0, most_cache_bytes_ = 0;
};

}  // namespace maskwright
