#include "match/workspace.hpp"

namespace maskwright {
namespace {

constexpr std::size_t kSmallWorkspace = 8 << 20, kSmallCache = 1 << 20;
constexpr u32 kLongestTightened = 1024;       // tokens of a whole reply
constexpr std::size_t kLongestForced = 1024;  // bytes

bool counts_tokens(const Tailored& tailored, bool has_budget) { return has_budget || tailored.program->has_counts; }

}  // namespace

Workspace::Workspace(std::shared_ptr<const Tailored> tailored, std::shared_ptr<Cache> cache, bool has_budget)
    : tailored_(std::move(tailored)),
      cache_(std::move(cache)),
      trie_(*cache_->trie),
      stops_(*tailored_->stops),
      own_pricer_(counts_tokens(*tailored_, has_budget) && tailored_->needs_own_pricer
                      ? std::make_unique<OwnPricer>(cache_->store, stops_)
                      : nullptr),
      pricer_(own_pricer_ ? own_pricer_->pricer : cache_->pricer),
      costs_(counts_tokens(*tailored_, has_budget) ? tailored_->costs(cache_->store, pricer_, has_budget) : nullptr),
      parser_(*tailored_->program, cache_->store, stops_),
      masker_(parser_, costs_ ? &budget_.emplace(parser_, pricer_, *costs_) : nullptr) {}

std::shared_ptr<Workspace> Workspace::make(std::shared_ptr<const Tailored> tailored, std::shared_ptr<Cache> cache,
                                           bool has_budget) {
  // One that a fork cut short in the middle of a call cannot even be taken apart.
  auto free_if_whole = [](Workspace* workspace) {
    workspace->mutex.lock();
    workspace->mutex.unlock();
    if (!workspace->mutex.is_orphaned) delete workspace;
  };
  return {new Workspace(std::move(tailored), std::move(cache), has_budget), free_if_whole};
}

// Well above what a replay has just needed, so that replays cost a constant per token.
void Workspace::allow_growth(std::size_t full_cache_bytes) {
  most_bytes_ = std::max(kSmallWorkspace, 3 * bytes());
  const bool is_full_already = cache_->bytes() > full_cache_bytes;
  most_cache_bytes_ = std::max(kSmallCache, is_full_already ? 2 * cache_->bytes() : full_cache_bytes);
}

const History* Workspace::start(u32 max_tokens, i64 given) {
  History* start = parser_.arena.make(History{nullptr, parser_.start(), 0, 0, max_tokens, {}, false});
  if (max_tokens == kInfinite) return start;
  u32 cost = budget_->cost_of_start(start->position);
  // A reply that begins with a space needs one more for the first token to lose.
  const bool may_begin_with_space =
      is_unspaced(*start) && cost && (parser_.program.has_tokens || parser_.advance(start->position, " ").is_live());
  cost = plus(cost, may_begin_with_space);
  if (cost >= max_tokens && cost > 1 && cost <= kLongestTightened) {
    const Vector<u32> reply = tightest_reply(*start, cost);
    if (!reply.empty() && reply.size() < cost) {
      cost = u32(reply.size());
      start->witness = parser_.arena.copy(reply);
    }
  }
  if (cost >= kHuge && tailored_->may_lack_byte) {
    throw GrammarError("no reply is known that does not write one of stop_ids as text; leave that one out");
  }
  if (cost >= max_tokens) throw BudgetError(given, u64(std::min(cost, kHuge)) + 1);
  return start;
}

const History* Workspace::with_tokens_left(const History& history, i64 left) {
  const u32 max_tokens = plus(history.count, u32(std::clamp<i64>(left, 0, kHuge)));
  if (max_tokens == history.max_tokens || history.stopped) return &history;
  if (!history.count) return start(max_tokens, left);
  History next = history;
  next.max_tokens = max_tokens;
  if (max_tokens > history.max_tokens) return parser_.arena.make(next);

  auto suffices = [&](u32 most) { return budget_->fits(history.position, Room(most) - history.count - 1); };
  if (suffices(max_tokens)) {
    next.witness = {};  // It was found for more room.
    return parser_.arena.make(next);
  }
  u32 too_few = max_tokens, enough = std::min(history.max_tokens, kHuge);
  while (too_few + 1 < enough) {
    const u32 middle = too_few + (enough - too_few) / 2;
    (suffices(middle) ? enough : too_few) = middle;
  }
  throw BudgetError(left, enough - history.count);
}

// A whole reply without its stop token, spelled anew so that tokens may straddle its leaves. Empty if that fails, as it
// may where the grammar names or counts tokens.
Vector<u32> Workspace::tightest_reply(const History& start, u32 cost) {
  Bytes text;
  for (History history = start; !can_stop(history);) {
    const Vector<u32> leaf = next_witness(history, Room(cost) - history.count - 1);
    if (leaf.empty()) return {};
    for (const u32 token : leaf) {
      if (stops_.has(token)) break;
      history = read(history, token);
      text += trie_.spelling(token);
    }
  }
  const Vector<u32> tokens = pricer_.speller.spell(text);
  History history = start;
  for (const u32 token : tokens) history = read(history, token);
  return history.position.is_live() && can_stop(history) ? tokens : Vector<u32>();
}

Vector<u32> Workspace::next_witness(const History& history, Room room) {
  Vector<u32> tokens = budget_->witness(parser_.begin_token(history.position), room);
  if (is_unspaced(history) && !tokens.empty() && trie_.spelling(tokens[0]).substr(0, 1) == " ") {
    const Vector<u32> space = pricer_.speller.spell(" ");
    tokens.insert(tokens.begin(), space.begin(), space.end());
  }
  return tokens;
}

const History* Workspace::copy(const History& other, const History* before) {
  History history = before ? read(*before, other.token) : History{nullptr, parser_.start(), 0, 0, 0, {}, false};
  history.max_tokens = other.max_tokens;
  assert(history.position.is_live());
  const bool goes_on = before && before->witness.size > 1 && other.witness.data == other.before->witness.data + 1;
  history.witness = goes_on ? before->witness.from(1) : parser_.arena.copy(other.witness.data, other.witness.size);
  return parser_.arena.make(history);
}

bool Workspace::allows_stop(const History& history, u32 stop) {
  if (history.stopped || parser_.can_stop(history.position)) return true;
  return tailored_->may_name_stop && parser_.can_stop(parser_.after_token(history.position, stop, false));
}

bool Workspace::can_stop(const History& history) {
  if (history.stopped || parser_.can_stop(history.position)) return true;
  auto is_allowed = [&](u32 stop) { return allows_stop(history, stop); };
  return tailored_->may_name_stop && std::any_of(stops_.ids().begin(), stops_.ids().end(), is_allowed);
}

History Workspace::read(const History& history, i64 token) {
  History next{&history, {}, u32(token), history.count + 1, history.max_tokens, {}, false};
  if (token < 0 || token >= trie_.size) return next;
  next.stopped = stops_.has(next.token);
  if (next.stopped) {
    if (allows_stop(history, next.token)) next.position = history.position;
  } else if (!history.stopped) {
    next.position = parser_.after_token(history.position, next.token, history.count == 0);
  }
  return next;
}

const History* Workspace::after(const History& history, i64 token) {
  History next = read(history, token);
  if (!next.position.is_live()) return nullptr;
  if (next.stopped || !budget_) return parser_.arena.make(next);
  Span<const u32> witness = history.witness;
  const bool is_witnessed = witness.size && witness[0] == next.token;
  if (!is_witnessed && !budget_->fits(next.position, room_after_next(history))) {
    // The mask has the last word, since it may have had to find a witness.
    Vector<u32> row(trie_.everything.size());
    try {
      witness = fill_and_witness(history, span_of(row));
    } catch (const DeadEndError&) {
      return nullptr;
    }
    if (!has_bit(row.data(), next.token)) return nullptr;
    assert(witness.size && witness[0] == next.token);
  }
  if (witness.size && witness[0] == next.token) next.witness = witness.from(1);
  return parser_.arena.make(next);
}

bool Workspace::grammar_allows(const History& history, i64 token) {
  const History next = read(history, token);
  if (!next.position.is_live()) return false;
  return next.stopped || !budget_ || budget_->fits(next.position, kUnlimited) || after(history, token);
}

// Returns whether any is allowed.
bool Workspace::add_stops(const History& history, Span<u32> row) {
  if (!can_stop(history)) return false;
  bool any = false;
  for (const u32 stop : stops_.ids()) {
    Fuel::spend(1);
    if (tailored_->may_name_stop && !allows_stop(history, stop)) continue;
    if (stop / 32 < row.size) set_bit(row.data, stop);
    any = true;
  }
  return any;
}

Span<const u32> Workspace::fill_and_witness(const History& history, Span<u32> row) {
  const Room room = room_after_next(history);
  const bool may_go_on = !history.stopped && room >= 0;
  bool has_token = false;
  if (may_go_on) {
    has_token = masker_.fill(parser_.begin_token(history.position), room, is_unspaced(history), row);
    for (const u32 stop : stops_.ids()) {
      if (stop / 32 >= row.size || !has_bit(row.data, stop)) continue;
      clear_bit(row.data, stop);
      has_token = false;
    }
  } else {
    std::fill(row.begin(), row.end(), 0);
  }
  has_token |= add_stops(history, row);

  Span<const u32> witness = history.witness;
  if (witness.empty() && (has_token || std::any_of(row.begin(), row.end(), [](u32 word) { return word; }))) return {};
  if (witness.empty() && budget_ && may_go_on) witness = parser_.arena.copy(next_witness(history, room));
  if (witness.size && !stops_.has(witness[0])) set_bit(row.data, witness[0]);
  if (witness.size) return witness;
  throw DeadEndError(can_stop(history)
                         ? "the reply is complete, but the vocabulary has no stop token; give it stop_ids"
                         : "no token of this vocabulary can go on from token " + std::to_string(history.count) +
                               " of the reply; the grammar needs a byte that has no token, or only a stop token");
}

Bytes Workspace::forced_bytes(const History& history) {
  Bytes forced;
  for (Position position = history.position; forced.size() < kLongestForced && !parser_.can_stop(position);) {
    if (parser_.program.has_tokens && parser_.may_take_whole_token(position)) break;
    Position only;
    char chosen = 0;
    for (const char byte : kPlainestFirst) {
      const Position next = parser_.advance(position, {&byte, 1});
      if (!next.is_live()) continue;
      if (only.is_live()) return forced;
      only = next;
      chosen = byte;
    }
    if (!only.is_live()) break;
    forced += chosen;
    position = only;
  }
  return forced;
}

std::vector<u32> Workspace::forced_tokens(const History& from, u32 held_back) {
  Bytes forced = forced_bytes(from);
  forced.resize(shortfall(u32(forced.size()), held_back));
  if (is_unspaced(from) && forced[0] == ' ') forced.insert(forced.begin(), ' ');
  std::vector<u32> ids;
  std::string_view rest = forced;
  for (const History* history = &from; !rest.empty();) {
    i64 longest = -1;
    trie_.each_prefix(rest, [&](u32, Span<const u32> tokens) {
      if (!stops_.has(tokens[tokens.size - 1])) longest = tokens[tokens.size - 1];
    });
    if (!(history = after(*history, longest))) break;
    ids.push_back(history->token);
    rest.remove_prefix(trie_.spelling(history->token).size());
  }
  return ids;
}

}  // namespace maskwright
