#include "match/matcher.hpp"

namespace maskwright {
namespace {

constexpr std::size_t kLargestWorkspace = 128 << 20;  // unless a quarter of the cache's budget is more
constexpr u64 kReplayShare = 4;                       // of a call's steps

std::shared_ptr<const Stops> own_stops(const Vocabulary& vocabulary, const std::vector<i64>& ids) {
  for (const i64 id : ids) {
    if (id >= 0 && id < vocabulary.trie->size) continue;
    throw std::invalid_argument("stop_ids holds " + std::to_string(id) + ", but this vocabulary's ids run from 0 to " +
                                std::to_string(vocabulary.trie->size - 1));
  }
  return std::make_shared<const Stops>(std::vector<u32>(ids.begin(), ids.end()));
}

}  // namespace

Matcher::Matcher(const Grammar& grammar, std::shared_ptr<Vocabulary> vocabulary, std::optional<i64> max_tokens,
                 const std::optional<std::vector<i64>>& stop_ids, Allowance* borrowed)
    : vocabulary_(std::move(vocabulary)), allowance_(grammar.program->source->limits), borrowed_(borrowed) {
  u32 most = max_tokens ? u32(std::clamp<i64>(*max_tokens, 0, kHuge)) : kInfinite;
  (borrowed_ ? *borrowed_ : allowance_).run([&] {
    const std::shared_ptr<Cache> cache = vocabulary_->cache();
    tailored_ =
        grammar.tailored(*vocabulary_, *cache, stop_ids ? own_stops(*vocabulary_, *stop_ids) : vocabulary_->stops);
    tailored_->check();
    if (!max_tokens && tailored_->may_lack_byte && Workspace::make(tailored_, cache, true)->knows_a_reply()) {
      most = kHuge;  // No reply is this long, so the budget takes away only the ways that cannot be spelled.
    }
    has_budget_ = most != kInfinite;
    home_.workspace = Workspace::make(tailored_, cache, has_budget_);
    home_.history = home_.workspace->start(most, max_tokens.value_or(0));
    home_.workspace->allow_growth(vocabulary_->full_bytes());
  });
}

Matcher::Matcher(Matcher& other)
    : vocabulary_(other.vocabulary_), tailored_(other.tailored_), allowance_(other.allowance_.limits()) {
  {
    const CallLock lock(other.mutex_);
    home_ = other.home_;
    has_budget_ = other.has_budget_;
    allowance_ = other.allowance_;
    if (other.guesser_) guesser_ = std::make_unique<Guesser>(*other.guesser_);
  }
  if (!home_.history->count) move_on(true);  // Forks of a template then never wait for each other.
}

void Matcher::replace(Home& home, Home other) {
  const PublishLock lock;
  std::swap(home, other);
}

// Replays into a new workspace. A long replay takes several calls, while the old workspace goes on serving. It has fuel
// of its own, and the reply pays only if its own growth is the cause, since other requests may have filled the cache.
void Matcher::move_on(bool at_once) {
  Limits limits = allowance_.limits();
  limits.reply_steps = limits.call_steps;
  Allowance own(limits);
  const bool has_caught_up = own.run([&] { return replay(at_once); });
  if (home_.workspace->has_grown()) allowance_.pay(limits.reply_steps - own.left());
  if (!has_caught_up) return;
  next_home_.workspace->allow_growth(vocabulary_->full_bytes());
  replace(home_, next_home_);
  replace(next_home_, {});
}

// Returns whether it has caught up.
bool Matcher::replay(bool at_once) {
  if (!next_home_.workspace) replace(next_home_, {Workspace::make(tailored_, vocabulary_->cache(), has_budget_)});
  Workspace& workspace = *next_home_.workspace;
  const CallLock lock(workspace.mutex);
  std::vector<const History*> behind;  // It draws no fuel, or the length of a reply alone could use that up.
  const u32 next_count = next_home_.history ? next_home_.history->count + 1 : 0;
  for (const History* old = home_.history; old && old->count >= next_count; old = old->before) behind.push_back(old);

  const u64 share = Fuel::spent_so_far() + Fuel::limits().call_steps / kReplayShare;
  for (; !behind.empty(); behind.pop_back()) {
    if (workspace.bytes() > std::max(vocabulary_->cache_bytes / 4, kLargestWorkspace)) {
      throw LimitError("cache_bytes",
                       "following this reply takes more than a quarter of Limits.cache_bytes; make the grammar less "
                       "ambiguous");
    }
    if (!at_once && Fuel::spent_so_far() > share) return false;
    next_home_.history = workspace.copy(*behind.back(), next_home_.history);
  }
  return true;
}

// `earned` is added to the allowance first. However little is left, a call may be as long as a quick one.
template <class Work>
auto Matcher::call(u64 earned, Work work) {
  // `mutex_` is held.
  if (std::exchange(mutex_.is_orphaned, false)) replace(next_home_, {});
  if (home_.workspace->is_outgrown()) move_on(false);
  std::unique_lock lock(home_.workspace->mutex);
  if (home_.workspace->mutex.is_orphaned) {
    lock.unlock();
    move_on(true);
    lock = std::unique_lock(home_.workspace->mutex);
  }
  auto at_home = [&] { return work(*home_.workspace, *home_.history); };
  if (borrowed_) return borrowed_->run(at_home);
  allowance_.earn(earned);
  return allowance_.run(at_home, std::min(Fuel::kQuickSteps, allowance_.limits().token_steps));
}

void Matcher::fill_mask(Span<u32> row) {
  const CallLock lock(mutex_);
  has_earned_ = true;
  call(allowance_.limits().token_steps,
       [&](Workspace& workspace, const History& history) { workspace.fill(history, row); });
}

std::size_t Matcher::fill_draft_masks(const std::vector<i64>& draft, const std::vector<Span<u32>>& rows) {
  const CallLock lock(mutex_);
  has_earned_ = true;
  const u64 earned =
      std::min(allowance_.limits().token_steps, allowance_.limits().call_steps / rows.size()) * rows.size();
  return call(earned, [&](Workspace& workspace, const History& start) {
    std::size_t legal = 0;
    for (const History* history = &start;; ++legal) {
      workspace.fill(*history, rows[legal]);
      if (legal == draft.size() || !(history = workspace.after(*history, draft[legal]))) break;
    }
    for (std::size_t row = legal + 1; row < rows.size(); ++row) std::fill(rows[row].begin(), rows[row].end(), ~u32(0));
    return legal;
  });
}

// `mutex_` is held.
bool Matcher::take(i64 token, u64 earned) {
  const History* next =
      call(earned, [&](Workspace& workspace, const History& history) { return workspace.after(history, token); });
  if (next) home_.history = next;
  return next;
}

bool Matcher::accept(i64 token) {
  const CallLock lock(mutex_);
  return take(token, std::exchange(has_earned_, false) ? 0 : allowance_.limits().token_steps);
}

std::size_t Matcher::accept_bytes(std::string_view bytes) {
  constexpr std::size_t kBytesBetweenPolls = 1 << 16, kQuickBytes = 1000;
  const CallLock lock(mutex_);
  if (bytes.size() > kQuickBytes) Host::turn_slow();
  std::size_t taken = 0;
  while (taken < bytes.size() && take(u8(bytes[taken]), allowance_.limits().token_steps / kBytesPerToken)) {
    if (++taken % kBytesBetweenPolls == 0) Host::poll();
  }
  return taken;
}

bool Matcher::grammar_allows(i64 token) {
  const CallLock lock(mutex_);
  return call(0,
              [&](Workspace& workspace, const History& history) { return workspace.grammar_allows(history, token); });
}

void Matcher::set_tokens_left(i64 left) {
  const CallLock lock(mutex_);
  if (!std::exchange(has_budget_, true)) {
    try {
      replace(next_home_, {});
      move_on(true);
    } catch (...) {
      has_budget_ = false;
      replace(next_home_, {});
      throw;
    }
  }
  const History* next =
      call(0, [&](Workspace& workspace, const History& history) { return workspace.with_tokens_left(history, left); });
  if (next == home_.history) return;
  home_.history = next;
  if (next_home_.history && next_home_.history->count == next->count) next_home_.history = next_home_.history->before;
}

bool Matcher::can_stop() {
  const CallLock lock(mutex_);
  return call(0, [](Workspace& workspace, const History& history) { return workspace.can_stop(history); });
}

std::vector<u32> Matcher::forced_tokens(u32 held_back) {
  const CallLock lock(mutex_);
  return call(
      0, [&](Workspace& workspace, const History& history) { return workspace.forced_tokens(history, held_back); });
}

std::vector<u32> Matcher::guess_tokens(i64 most, double least_chance) {
  require(most >= 0, "most must be at least 0");
  require(least_chance >= 0 && least_chance <= 1, "least_chance must be from 0 to 1");
  if (!most) return {};
  const CallLock lock(mutex_);
  return call(0, [&](Workspace& workspace, const History& history) {
    if (!guesser_ || !guesser_->follows(home_.workspace, history))
      guesser_ = std::make_unique<Guesser>(home_.workspace);
    return guesser_->guess(workspace, history, u32(std::min<i64>(most, kHuge)), float(least_chance));
  });
}

std::string Matcher::dump() {
  const CallLock lock(mutex_);
  return call(0, [](Workspace&, const History& history) { return describe(history.position); });
}

void Matcher::rollback(i64 count) {
  const CallLock lock(mutex_);
  if (count < 0 || count > home_.history->count) {
    throw std::invalid_argument("cannot roll back " + std::to_string(count) + " tokens of " +
                                std::to_string(home_.history->count));
  }
  const u32 kept = home_.history->count - u32(count);
  for (Home* home : {&next_home_, &home_}) {
    while (home->history && home->history->count > kept) home->history = home->history->before;
  }
}

bool Matcher::is_stopped() {
  const CallLock lock(mutex_);
  return home_.history->stopped;
}

std::vector<u32> Matcher::tokens() {
  const CallLock lock(mutex_);
  std::vector<u32> ids(home_.history->count);
  for (const History* history = home_.history; history->before; history = history->before) {
    ids[history->count - 1] = history->token;
  }
  return ids;
}

}  // namespace maskwright
