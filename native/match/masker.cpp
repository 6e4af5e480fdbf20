#include "match/masker.hpp"

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define MASKWRIGHT_WIDE __attribute__((target_clones("avx2", "default")))
#else
#define MASKWRIGHT_WIDE
#endif

namespace maskwright {
namespace {

// A mask may visit threads this often, and more for each thread that there is. Only ambiguity inside tokens passes
// that.
constexpr u64 kMostVisits = 50'000, kVisitsPerThread = 64;
constexpr u64 kStepsPerThread = 1000;

MASKWRIGHT_WIDE void unite(u32* row, const u32* a, const u32* b, std::size_t words) {
  for (std::size_t i = 0; i < words; ++i) row[i] = a[i] | b[i];
}

MASKWRIGHT_WIDE void add_to(u32* row, const u32* bits, std::size_t words) {
  for (std::size_t i = 0; i < words; ++i) row[i] |= bits[i];
}

}  // namespace

bool Masker::fill(const Position& position, u32 room, bool unspaced, Span<u32> row) {
  ++round_;
  room_ = room, tight_ = false;
  visits_ = 0, most_visits_ = kMostVisits + kVisitsPerThread * position.threads.size;
  dense_.clear(), sparse_.clear(), doubtful_.clear();
  const Exits& all = unspaced ? trie_.unspaced : trie_.start;
  for (const Thread& thread : position.threads) visit(all, thread);
  parser_.each_closure(position, [&](const Closure& closure) { visit(all, closure); });
  if (const u32 space = unspaced ? trie_.child(0, ' ') : 0) doubt(trie_.nodes[space].begin, trie_.nodes[space].own_end);
  if (visits_ > most_visits_) doubt(0, u32(trie_.order.size()));

  const bool any = write(row);
  if (doubtful_.empty()) return any;
  decide(position, unspaced, row.data);
  return std::any_of(row.begin(), row.end(), [](u32 word) { return word; });
}

void Masker::visit(const Exits& exits, const Closure& closure) {
  if (!closure.first.meets(exits.byte_set) || visits_ > most_visits_) return;
  if (std::exchange(closure.masked, round_) != round_) most_visits_ += kVisitsPerThread * closure.threads.size;
  if (!closure.complete) {
    for (u32 i = 0; i < exits.count; ++i) doubt(trie_.nodes[exits.node(i)].begin, trie_.nodes[exits.node(i)].end);
    return;
  }
  for (const Thread& thread : closure.threads) {
    if (!thread.state || parser_.terminals.first(thread.state).meets(exits.byte_set)) visit(exits, thread);
  }
}

void Masker::visit(const Exits& exits, const Thread& thread) {
  if (++visits_ > most_visits_) return;
  if (visits_ == 2048) Call::turns_slow();
  if (thread.kind == Thread::kTerminal) return visit_terminal(exits, thread.state, thread.frame);
  if (thread.kind == Thread::kExtra) return visit_extra(exits, thread);
  bool priced = false;
  if (room_ != kInfinite) {
    const u32 detour =
        thread.kind == Thread::kKey ? parser_.costs->detours[thread.frame->node->id] : thread.words->longest;
    priced = plus(detour, thread.frame->cost) > room_;
  }
  tight_ |= priced;
  visit_words(exits, thread, thread.taken.declared, priced);
}

// Whether the terminal can end in time from wherever a token leaves it.
bool Masker::has_spare(State* state, u32 after) const {
  return room_ == kInfinite || plus(parser_.terminals.dearest(state), after) <= room_;
}

void Masker::visit_terminal(const Exits& exits, State* state, Frame* after) {
  auto allow = [&](const TokenSet& tokens) {
    if (!tokens.dense) {
      if (tokens.words.size) sparse_.push_back(tokens.words);
    } else if (std::find(dense_.begin(), dense_.end(), tokens.words.data) == dense_.end()) {
      dense_.push_back(tokens.words.data);
    }
  };
  const Split& split = parser_.terminals.split(exits, state);
  if (has_spare(state, after->cost)) {
    allow(split.inside);
  } else if (after->cost > room_) {
    tight_ = true;
  } else if (split.inside.words.size) {
    const Tiers& tiers = parser_.terminals.tiers(exits, state);
    if (plus(tiers[tiers.size - 1].cost, after->cost) <= room_) {
      allow(split.inside);
    } else {
      tight_ = true;
      for (const Tier& tier : tiers) {
        if (plus(tier.cost, after->cost) <= room_) allow(tier.tokens);
      }
    }
  }
  if (split.exits.count) visit(split.exits, parser_.frames.closure(after));
}

void Masker::visit_extra(const Exits& exits, const Thread& thread) {
  Frame* after = parser_.frames.after_any_extra(thread);
  visit_terminal(exits, thread.state, after);
  if (thread.taken.empty()) return;
  const u32 longest = std::max(thread.words->longest, thread.taken.seen ? thread.taken.seen->longest : 0);
  const bool priced = !has_spare(thread.state, plus(after->cost, longest + 1));
  tight_ |= priced;
  doubt_taken(exits, thread, thread.state, thread.taken, priced);
}

// Tokens that follow a taken key are doubtful where no free key is left, and where they would end it.
void Masker::doubt_taken(const Exits& exits, const Thread& thread, State* state, const Taken& all, bool priced) {
  all.each_branch(*thread.words, [&](u8 byte, const Taken& taken) {
    exits.each_with(byte, [&](u32 index) {
      const TrieNode& node = trie_.nodes[index];
      if (!priced && !(node.groups & ~state->safe) && state->has_plenty_after(node.characters)) return;
      State* next = parser_.terminals.step(state, byte);
      if (next == parser_.terminals.dead) return;
      if (node.begin != node.own_end && (priced || !parser_.has_free_key(next, taken, *thread.words))) {
        doubt(node.begin, node.own_end);
      }
      if (next->accepting && taken.ends(*thread.words)) {
        const ByteSet& after_keys = parser_.frames.closure(parser_.frames.after_any_extra(thread)).first;
        for (u32 child = node.first_child; child < node.first_child + node.children; ++child) {
          if (after_keys.has(trie_.bytes[child])) doubt(trie_.nodes[child].begin, trie_.nodes[child].end);
        }
      }
      if (node.children) doubt_taken(trie_.below(index), thread, next, taken, priced);
    });
  });
}

void Masker::visit_words(const Exits& exits, const Thread& thread, Range all, bool priced) {
  thread.words->each_branch(all, [&](u8 byte, Range range) {
    if (!exits.byte_set.has(byte) || !Parser::allows(thread, range)) return;
    exits.each_with(byte, [&](u32 node) { visit_word_node(node, thread, range, priced); });
  });
}

// Walks down while the words of the range agree.
void Masker::visit_word_node(u32 node, const Thread& thread, Range range, bool priced) {
  const std::string_view first = thread.words->texts[range.begin], last = thread.words->texts[range.end - 1];
  for (;; ++range.depth) {
    const Span<const u32> tokens = trie_.own_tokens(node);
    if (tokens.size && (!priced || parser_.words_cost(thread, range, room_) <= room_)) sparse_.push_back(tokens);
    if (range.depth == first.size() || first[range.depth] != last[range.depth]) break;
    if (!(node = trie_.child(node, first[range.depth]))) return;
  }
  if (!trie_.nodes[node].children) return;
  const Exits below = trie_.below(node);
  if (range.depth == first.size() && Parser::allows(thread, {range.begin, range.begin + 1})) {
    // Most keys that are tokens go on only with letters, and need no frames.
    const ByteSet& follow = thread.kind == Thread::kKey ? parser_.frames.after_keys(*thread.frame->node)
                                                        : parser_.frames.closure(thread.frame).first;
    if (std::any_of(below.bytes, below.bytes + below.count, [&](u8 next) { return follow.has(next); })) {
      visit(below, parser_.frames.closure(parser_.after_word(thread, range.begin)));
    }
  }
  visit_words(below, thread, range, priced);
}

void Masker::doubt(u32 begin, u32 end) {
  if (begin < end) doubtful_.emplace_back(begin, end);
}

bool Masker::write(Span<u32> row) {
  const std::size_t words = dense_.empty() ? 0 : trie_.everything.size();
  if (dense_.size() == 1) std::memcpy(row.data, dense_[0], words * sizeof(u32));
  if (dense_.size() > 1) unite(row.data, dense_[0], dense_[1], words);
  for (std::size_t i = 2; i < dense_.size(); ++i) add_to(row.data, dense_[i], words);
  std::memset(row.data + words, 0, (row.size - words) * sizeof(u32));
  for (const Span<const u32>& tokens : sparse_) {
    for (const u32 token : tokens) set_bit(row.data, token);
  }
  return !dense_.empty() || !sparse_.empty();
}

// In the trie's order, so that each token starts from the positions of the prefix it shares with the one before.
void Masker::decide(const Position& position, bool unspaced, u32* row) {
  tight_ |= room_ != kInfinite;
  std::sort(doubtful_.begin(), doubtful_.end());
  std::vector<Position> path = {position};
  std::string_view previous;
  const u64 last_step = parser_.steps + parser_.program->threads * kStepsPerThread + 20 * trie_.nodes.size();
  u32 at = 0, decided = 0;
  for (const auto& [begin, end] : doubtful_) {
    for (at = std::max(at, begin); at < end; ++at) {
      if (++decided == 512) Call::turns_slow();
      if (parser_.steps > last_step) too_ambiguous(parser_.program->threads);
      const u32 token = trie_.order[at];
      std::string_view text = trie_.spelling(token);
      if (unspaced && text[0] == ' ') text.remove_prefix(1);
      const std::size_t shared =
          std::mismatch(text.begin(), text.end(), previous.begin(), previous.end()).first - text.begin();
      path.resize(std::min(path.size(), shared + 1));
      while (path.size() <= text.size() && path.back().is_live()) {
        path.push_back(parser_.advance(path.back(), text.substr(path.size() - 1, 1)));
      }
      const bool allowed = path.back().is_live() && (room_ == kInfinite || parser_.cost(path.back()) <= room_);
      allowed ? set_bit(row, token) : clear_bit(row, token);
      previous = text;
    }
  }
}

}  // namespace maskwright
