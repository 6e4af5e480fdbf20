#include "match/masker.hpp"

#include "base/workers.hpp"
#include "match/decider.hpp"

namespace maskwright {
namespace {

// After so many handovers it pays to skip tokens that are allowed already.
constexpr u64 kFewHandovers = 48;
// Where ambiguity inside tokens makes the handovers dearer than the decider's one walk of the trie, it takes over.
constexpr u64 kStepsPerTrieNode = 2;
// Summaries multiply too, in a grammar that is ambiguous enough. What a try has finished is kept for the next.
constexpr u64 kStepsForSummaries = 3'000'000;
constexpr u32 kMostLostTries = 3;

constexpr ByteSet kQuote = {{u64(1) << '"'}};

}  // namespace

Masker::Masker(Parser& parser, Budget* budget)
    : parser_(parser),
      frames_(parser.frames),
      store_(parser.store),
      trie_(store_.trie),
      budget_(budget),
      summariser_(parser),
      summarises_(!parser.program.has_lists),
      row_(trie_) {}

bool Masker::fill(const Position& position, Room room, bool unspaced, Span<u32> row) {
  assert(budget_ || room == kUnlimited);
  all_ = unspaced ? &trie_.unspaced : &trie_.start;
  row_.start(row);
  handovers_.clear();
  whole_tokens_.clear();
  undecided_.clear();
  doubtful_.clear();

  const Scope reply{room, nullptr, nullptr};
  if (summarises_ && room == kUnlimited) {
    visit(*all_, Position{position.threads}, reply);
    if (position.ended) handovers_.push_back({all_, 0, position.ended, &reply});
    summarise_handovers(reply);
    follow_unread_tokens();
  } else {
    visit(*all_, position, reply);
  }
  follow_handovers();
  row_.write();
  if (const u32 space = unspaced ? trie_.child(0, ' ') : 0) undecided_.add_own(trie_.nodes[space]);

  for (const auto& [begin, end] : doubtful_) {
    Fuel::spend(1 + (end - begin) / 4);
    for (u32 at = begin; at < end; ++at) clear_bit(row.data, trie_.order[at]);
    undecided_.add(begin, end);
  }
  if (!undecided_.empty()) decide(parser_, budget_, position, room, *all_, undecided_, row.data);
  for (const Node* node : whole_tokens_) {
    for (const IdRange range : node->ids) {
      Fuel::spend(3 + (range.end - range.begin) / 4096);
      if (!parser_.stops.has(range.begin)) set_bits(row.data, range.begin, range.end);
    }
  }
  return row_.has_additions() && doubtful_.empty();
}

// Replaces the handovers that summaries can take with what those leave.
void Masker::summarise_handovers(const Scope& reply) {
  auto stays = [&](const Handover& handover) { return handover.scope != &reply || !handover.exits; };
  const auto taken = std::partition(handovers_.begin(), handovers_.end(), stays);
  arrivals_.clear();
  passage_.inside.clear();
  passage_.left.clear();
  for (auto at = taken; at != handovers_.end(); ++at) arrivals_.push_back({at->exits, at->frame});
  if (!summariser_.pass(arrivals_, Fuel::spent_so_far() + kStepsForSummaries, passage_)) {
    summarises_ = ++lost_tries_ < kMostLostTries;
    return;
  }
  handovers_.erase(taken, handovers_.end());
  for (const TokenSet& tokens : passage_.inside) row_.add(tokens);
  for (const auto& [exits, frame] : passage_.left) handovers_.push_back({exits, 0, frame, &reply});
}

// Only these handovers reach sets of tokens, which the decider knows nothing of. So they cannot wait for their turn.
void Masker::follow_unread_tokens() {
  for (std::size_t at = handovers_.size(); at--;) {
    if (handovers_[at].exits != all_) continue;
    const Handover handover = std::exchange(handovers_[at], handovers_.back());
    handovers_.pop_back();
    follow(*all_, handover);
  }
}

// Depth first, and the widest first. The tokens that a broad loop allows are then known before narrow ways reach them.
void Masker::follow_handovers() {
  auto is_narrower = [](const Handover& a, const Handover& b) {
    return (a.exits ? a.exits->count : 0) < (b.exits ? b.exits->count : 0);
  };
  u64 followed = 0, last_step = 0;
  for (std::size_t old = 0; !handovers_.empty();) {
    Fuel::spend(3);
    if (handovers_.size() > old + 1) {
      std::iter_swap(std::max_element(handovers_.begin() + old, handovers_.end(), is_narrower), handovers_.end() - 1);
    }
    const Handover handover = handovers_.back();
    handovers_.pop_back();
    old = handovers_.size();
    const Exits below = handover.exits ? Exits() : trie_.below(handover.node);
    const Exits& exits = handover.exits ? *handover.exits : below;
    if (++followed == kFewHandovers) {
      last_step = Fuel::spent_so_far() + kStepsPerTrieNode * trie_.nodes.size();
      summarises_ = lost_tries_ < kMostLostTries;
    }
    if (followed > kFewHandovers) {
      if (Fuel::spent_so_far() > last_step) return undecided_.add(0, u32(trie_.order.size()));
      row_.write();
      if (row_.has_all(exits)) continue;
    }
    follow(exits, handover);
  }
}

void Masker::follow(const Exits& exits, const Handover& handover) {
  const Scope& scope = *handover.scope;
  const Closure& closure = frames_.closure(handover.frame);
  if (closure.can_stop && scope.outer && scope.holder->kind == Thread::kCounted) {
    handovers_.push_back({handover.exits, handover.node, scope.holder->frame, scope.outer});
  } else if (closure.can_stop && scope.outer) {  // What follows an item depends on its text.
    leave_undecided(exits, bytes_after(parser_.after_any(*scope.holder), *scope.outer));
  }
  const bool may_take_token = closure.has_tokens && &exits == all_;
  if (may_take_token || closure.first.meets(exits.byte_set)) visit(exits, closure, scope);
}

// Where a nested position can end at once, the one round it knows that too.
void Masker::visit(const Exits& exits, const Position& position, const Scope& scope) {
  Fuel::spend(4 * position.threads.size);
  for (const Thread& thread : position.threads) visit(exits, thread, scope);
  parser_.each_closure(position, [&](const Closure& closure) { visit(exits, closure, scope); });
}

void Masker::visit(const Exits& exits, const Closure& closure, const Scope& scope) {
  if (!closure.complete) return leave_undecided(exits, kAllBytes);
  Fuel::spend(4 * closure.threads.size);
  for (const Thread& thread : closure.threads) {
    if (!thread.state || store_.automaton.first(thread.state).meets(exits.byte_set)) visit(exits, thread, scope);
  }
}

void Masker::visit(const Exits& exits, const Thread& thread, const Scope& scope) {
  const bool is_limited = scope.room != kUnlimited;
  switch (thread.kind) {
    case Thread::kTerminal:
      return visit_terminal(exits, thread, thread.frame, scope);
    case Thread::kExtra:
      return visit_extra(exits, thread, scope);
    case Thread::kWords:
    case Thread::kKey:
      return visit_words(exits, thread, thread.taken.declared,
                         is_limited && !budget_->all_words_fit(thread, scope.room), scope);
    case Thread::kTokens:
      if (&exits == all_ && (!is_limited || budget_->before(thread.frame, scope.room) >= 0))
        whole_tokens_.push_back(thread.node);
      return;
    case Thread::kCounted:
    case Thread::kItem: {
      if (thread.taken.seen) doubt_seen(exits, Parser::ItemSpot::of(thread), is_limited);
      const Room room = budget_ ? budget_->inside(thread, scope.room) : kUnlimited;
      const Scope* inside = parser_.arena.make(Scope{room, &thread, &scope});
      return deeper([&] { visit(exits, *thread.inner, *inside); });
    }
  }
}

void Masker::visit_terminal(const Exits& exits, const Thread& thread, Frame* after, const Scope& scope) {
  const bool is_quoted = &exits == &trie_.start && thread.state->escaped && kQuote.covers(bytes_after(after, scope));
  const Split& split = is_quoted ? store_.quoted_split(thread.state) : store_.split(exits, thread.state);
  if (scope.room == kUnlimited) {
    row_.add(split.inside);
  } else {
    fitting_.clear();
    const ByteSet overlap = budget_->add_fitting(exits, thread, split, scope.room, fitting_);
    for (const TokenSet& tokens : fitting_) row_.add(tokens);
    // The split's exits leave out what is inside too.
    if (!overlap.empty() && overlap.meets(bytes_after(after, scope))) leave_undecided(exits, kAllBytes);
  }
  if (!split.exits) return;
  const bool is_unpriced = scope.room != kUnlimited && thread.kind == Thread::kExtra && thread.index == Thread::kJoint;
  if (is_unpriced) return leave_undecided(*split.exits, bytes_after(after, scope));
  handovers_.push_back({split.exits, 0, after, &scope});
}

void Masker::visit_extra(const Exits& exits, const Thread& thread, const Scope& scope) {
  Frame* after = frames_.after_any_extra(thread.frame, thread.index);
  visit_terminal(exits, thread, after, scope);
  if (thread.taken.empty()) return;
  const bool priced = scope.room != kUnlimited && !budget_->all_taken_fit(thread, scope.room);
  doubt_taken(exits, thread, thread.state, thread.taken, priced, bytes_after(after, scope));
}

// Tokens that follow a taken key are doubtful where no free key is left, and where they would end it.
void Masker::doubt_taken(const Exits& exits, const Thread& thread, const State* state, const Taken& all, bool priced,
                         const ByteSet& after_key) {
  const Words& words = thread.words();
  all.each_branch(words, [&](u8 byte, const Taken& taken) {
    Fuel::spend(3);
    exits.each_with(byte, [&](u32 index) {
      const TrieNode& node = trie_.nodes[index];
      Fuel::spend(3);
      if (!priced && !(node.groups & ~state->safe.groups) && state->has_plenty_after(node.characters)) return;
      const State* next = store_.automaton.step(state, byte);
      if (next == store_.automaton.dead()) return;
      if (node.begin != node.own_end && (priced || !has_free_key(store_.automaton, next, taken, words)))
        doubtful_.add_own(node);
      if (next->accepting && taken.ends(words)) {
        for (u32 child = node.first_child; child < node.first_child + node.children; ++child) {
          if (after_key.has(trie_.bytes[child])) doubtful_.add_subtree(trie_.nodes[child]);
        }
      }
      if (node.children) deeper([&] { doubt_taken(trie_.below(index), thread, next, taken, priced, after_key); });
    });
  });
}

// Tokens that follow an earlier item are doubtful where this one can no longer differ from it, or might not in time.
void Masker::doubt_seen(const Exits& exits, const Parser::ItemSpot& spot, bool priced) {
  spot.each_staying_byte([&](u8 byte) {
    Fuel::spend(2);
    exits.each_with(byte, [&](u32 index) {
      const TrieNode& node = trie_.nodes[index];
      const Parser::ItemSpot next = parser_.next_spot(spot, byte);
      if (!next.inner) return;
      if (!parser_.has_new_item(next)) return doubtful_.add_subtree(node);
      if (priced) doubtful_.add_own(node);
      if (node.children) deeper([&] { doubt_seen(trie_.below(index), next, priced); });
    });
  });
}

void Masker::visit_words(const Exits& exits, const Thread& thread, Range all, bool priced, const Scope& scope) {
  thread.words().each_branch(all, [&](u8 byte, Range range) {
    if (!exits.byte_set.has(byte) || !thread.allows(range)) return;
    exits.each_with(byte, [&](u32 node) { visit_word_node(node, thread, range, priced, scope); });
  });
}

// Walks down while the words of the range agree.
void Masker::visit_word_node(u32 node, const Thread& thread, Range range, bool priced, const Scope& scope) {
  const std::string_view first = thread.words().texts[range.begin], last = thread.words().texts[range.end - 1];
  Fuel::spend(10 + std::min<std::size_t>(first.size() - range.depth, trie_.nodes[node].characters));
  for (;; ++range.depth) {
    const Span<const u32> tokens = trie_.own_tokens(node);
    if (tokens.size && (!priced || budget_->words_fit(thread, range, scope.room))) row_.add({tokens, false});
    if (range.depth == first.size() || first[range.depth] != last[range.depth]) break;
    if (!(node = trie_.child(node, first[range.depth]))) return;
  }
  if (!trie_.nodes[node].children) return;
  const Exits below = trie_.below(node);
  if (range.depth == first.size() && thread.allows({range.begin, range.begin + 1})) {
    // Most keys that are tokens go on only with letters, and need no frames.
    const ByteSet& follow =
        thread.kind == Thread::kKey ? frames_.after_keys(*thread.node) : bytes_after(thread.frame, scope);
    if (std::any_of(below.bytes, below.bytes + below.count, [&](u8 next) { return follow.has(next); })) {
      handovers_.push_back({nullptr, node, frames_.after_word(thread, range.begin), &scope});
    }
  }
  deeper([&] { visit_words(below, thread, range, priced, scope); });
}

const ByteSet& Masker::bytes_after(Frame* frame, const Scope& scope) {
  const Closure& closure = frames_.closure(frame);
  return closure.can_stop && scope.outer ? kAllBytes : closure.first;
}

void Masker::leave_undecided(const Exits& exits, const ByteSet& bytes) {
  Fuel::spend(exits.count);
  exits.each_among(bytes, [&](u8, u32 node) { undecided_.add_subtree(trie_.nodes[node]); });
}

}  // namespace maskwright
