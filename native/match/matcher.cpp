#include "match/matcher.hpp"

namespace maskwright {
namespace {

constexpr std::size_t kSmallWorkspace = 8 << 20;
constexpr std::size_t kLargestWorkspace = 128 << 20;  // unless the cache's budget is larger
// In tokens. Each costs a tight mask, so a long witness is sought only where it may save the request.
constexpr u32 kShortWitness = 32, kLongestWitness = 256;
constexpr std::size_t kLongestForced = 1024;  // bytes

}  // namespace

Matcher::Matcher(std::shared_ptr<const Program> program, std::shared_ptr<Vocabulary> vocabulary,
                 std::optional<std::int64_t> max_tokens)
    : program_(std::move(program)), vocabulary_(std::move(vocabulary)) {
  if (max_tokens) max_tokens_ = u32(std::clamp<std::int64_t>(*max_tokens, 0, kHuge));
  move_in({});
  if (max_tokens) plan(*max_tokens);
}

Matcher::Matcher(Matcher& other)
    : program_(other.program_),
      vocabulary_(other.vocabulary_),
      max_tokens_(other.max_tokens_),
      witness_(other.witness_) {
  const Lock lock(other.mutex_);
  workspace_ = other.workspace_, step_ = other.step_;
  if (!step_->count) move_in({});  // forks of a template then never wait for each other
}

void Matcher::move_in(const std::vector<u32>& tokens) {
  if (tokens.size() > 64) Call::turns_slow();
  // Costs can depend on what a store has seen, so a reply under a budget keeps its store while that is tolerable.
  const bool has_budget = max_tokens_ != kInfinite;
  std::shared_ptr<Store> store = workspace_ && has_budget ? workspace_->parser.terminals.store() : nullptr;
  auto most_under_budget = [&] { return std::max(2 * store->cache_bytes, kLargestWorkspace); };
  if (!store || store->arena.bytes() > most_under_budget() || (tokens.empty() && store->is_full()))
    store = vocabulary_->store();
  auto workspace = std::make_shared<Workspace>(program_, store, has_budget);
  Parser& parser = workspace->parser;
  const Step* step = parser.arena.make(Step{nullptr, parser.start(), 0, 0, 0, false});
  for (const u32 token : tokens) {
    if (!(step = after(*workspace, *step, token))) throw std::logic_error("a matcher could not replay its own tokens");
  }
  if (parser.arena.bytes() > std::max(store->cache_bytes / 4, kLargestWorkspace)) {
    throw LimitError(
        "following this reply takes more than a quarter of Limits.cache_bytes; make the grammar less ambiguous");
  }
  // Well above what the replay itself needed, so that replays cost a constant per token.
  workspace->arena_ceiling = std::max(kSmallWorkspace, 3 * parser.arena.bytes());
  workspace->store_ceiling =
      std::max({has_budget ? most_under_budget() : store->cache_bytes / 2,
                store->is_full() && !has_budget ? 2 * store->arena.bytes() : 0, std::size_t(1) << 20});
  workspace_ = std::move(workspace), step_ = step;
}

template <class Work>
auto Matcher::locked(Work work) {
  const Lock own(mutex_);
  const Parser& parser = workspace_->parser;
  if (parser.arena.bytes() > workspace_->arena_ceiling ||
      parser.terminals.store()->arena.bytes() > workspace_->store_ceiling) {
    move_in(tokens(*step_));
  }
  const Lock shared(workspace_->mutex);
  return work();
}

// Refuses a budget that no known reply fits.
void Matcher::plan(std::int64_t max_tokens) {
  const Trie& trie = *vocabulary_->trie;
  Parser& parser = workspace_->parser;
  u32 cost = parser.cost(step_->position);
  if (trie.drops_leading_space && cost && parser.advance(step_->position, " ").is_live()) cost = plus(cost, 1);
  if (cost >= max_tokens_ && cost > 1 &&
      cost <= std::clamp(plus(max_tokens_, max_tokens_ / 2), kShortWitness, kLongestWitness)) {
    Call::turns_slow();
    auto witness = std::make_shared<Witness>();
    std::vector<u32> row(trie.everything.size());
    const Step* step = step_;
    for (u32 room = cost; step && room-- > 0 && !parser.can_stop(step->position);) {
      if (!workspace_->masker.fill(step->position, room, is_unspaced(*step), {row.data(), u32(row.size())})) break;
      // Single bytes spell the plainest reply; the tokens are chosen afterwards.
      auto shorter = [&](u32 a, u32 b) { return trie.spelling(a).size() < trie.spelling(b).size(); };
      std::vector<u32> allowed;
      for (u32 token = 0; token < row.size() * 32; token = row[token >> 5] ? token + 1 : token + 32) {
        if (has_bit(row.data(), token)) allowed.push_back(token);
      }
      const u32 token = *std::min_element(allowed.begin(), allowed.end(), shorter);
      witness->text += trie.spelling(token);
      step = after(*workspace_, *step, token);
      if (step) room = std::min(room, parser.cost(step->position));
    }
    witness->fewest = trie.fewest_tokens(witness->text);
    if (step && parser.can_stop(step->position)) cost = std::min(cost, witness->fewest[0]), witness_ = witness;
  }
  if (cost >= max_tokens_) throw BudgetError(max_tokens, u64(cost) + 1);
}

const Matcher::Step* Matcher::after(Workspace& workspace, const Step& step, std::int64_t token) const {
  const Trie& trie = *vocabulary_->trie;
  if (token < 0 || token >= trie.size) return nullptr;
  Step next{&step, step.position, u32(token), step.count + 1, kInfinite, true};
  std::string_view text = trie.spelling(next.token);
  if (text.empty()) {
    if (!trie.is_stop(next.token) || !workspace.parser.can_stop(step.position)) return nullptr;
  } else {
    if (step.stopped) return nullptr;
    if (witness_ && step.along != kInfinite && !witness_->text.compare(step.along, text.size(), text)) {
      next.along = step.along + u32(text.size());
    }
    if (is_unspaced(step) && text[0] == ' ') text.remove_prefix(1);
    next.position = workspace.parser.advance(step.position, text), next.stopped = false;
    if (!next.position.is_live()) return nullptr;
  }
  return workspace.parser.arena.make(next);
}

// Under a budget the mask has the last word, so that the two never disagree.
const Matcher::Step* Matcher::after_within_budget(const Step& step, std::int64_t token) {
  Workspace& workspace = *workspace_;
  const Step* next = after(workspace, step, token);
  if (!next || next->stopped || max_tokens_ == kInfinite) return next;
  if (workspace.masked != &step) {
    std::vector<u32> row(vocabulary_->trie->everything.size());
    try {
      fill(step, {row.data(), u32(row.size())});
    } catch (const DeadEndError&) {
      return nullptr;
    }
  }
  return workspace.tight_mask.empty() || has_bit(workspace.tight_mask.data(), next->token) ? next : nullptr;
}

void Matcher::fill(const Step& step, Span<u32> row) {
  const Trie& trie = *vocabulary_->trie;
  Workspace& workspace = *workspace_;
  const bool has_budget = max_tokens_ != kInfinite,
             only_stops = step.stopped || (has_budget && step.count + 2 > max_tokens_);
  const u32 room = has_budget ? max_tokens_ - step.count - 2 : kInfinite;  // after this token, without the stop
  bool any = false;
  if (only_stops) {
    std::fill(row.begin(), row.end(), 0);
  } else {
    any = workspace.masker.fill(step.position, room, is_unspaced(step), row);
  }
  if (!only_stops && witness_ && step.along != kInfinite) {
    trie.each_prefix(std::string_view(witness_->text).substr(step.along), [&](u32 length, Span<const u32> tokens) {
      if (witness_->fewest[step.along + length] > room) return;
      for (const u32 token : tokens) set_bit(row.data, token), any = true;
    });
  }
  if (has_budget) {
    const bool tight = only_stops || workspace.masker.was_tight();
    workspace.tight_mask.assign(row.data, row.data + (tight ? trie.everything.size() : 0));
    workspace.masked = &step;
  }
  if (workspace.parser.can_stop(step.position)) {
    for (const u32 stop : trie.stop_ids) {
      if (stop / 32 < row.size) set_bit(row.data, stop);
      any = true;
    }
  }
  if (any) return;
  throw DeadEndError(workspace.parser.can_stop(step.position)
                         ? "the reply is complete, but the vocabulary has no stop token; give it stop_ids"
                         : "no token of this vocabulary can go on from token " + std::to_string(step.count) +
                               " of the reply; it lacks a byte that the grammar needs");
}

void Matcher::fill_mask(Span<u32> row) {
  locked([&] { fill(*step_, row); });
}

std::size_t Matcher::fill_draft_masks(const std::vector<std::int64_t>& draft, const std::vector<Span<u32>>& rows) {
  return locked([&] {
    std::size_t legal = 0;
    for (const Step* step = step_;; ++legal) {
      fill(*step, rows[legal]);
      if (legal == draft.size() || !(step = after_within_budget(*step, draft[legal]))) break;
    }
    for (std::size_t row = legal + 1; row < rows.size(); ++row) std::fill(rows[row].begin(), rows[row].end(), ~u32(0));
    return legal;
  });
}

bool Matcher::accept(std::int64_t token) {
  return locked([&] {
    const Step* next = after_within_budget(*step_, token);
    if (next) step_ = next;
    return next != nullptr;
  });
}

bool Matcher::grammar_allows(std::int64_t token) {
  return locked([&] { return after(*workspace_, *step_, token) != nullptr; });
}

void Matcher::rollback(std::int64_t count) {
  const Lock lock(mutex_);
  if (count < 0 || count > step_->count) {
    throw std::invalid_argument("cannot roll back " + std::to_string(count) + " tokens of " +
                                std::to_string(step_->count));
  }
  while (count--) step_ = step_->before;
}

bool Matcher::can_stop() {
  return locked([&] { return workspace_->parser.can_stop(step_->position); });
}

bool Matcher::is_stopped() {
  const Lock lock(mutex_);
  return step_->stopped;
}

std::vector<u32> Matcher::tokens(const Step& last) {
  std::vector<u32> ids(last.count);
  for (const Step* step = &last; step->before; step = step->before) ids[step->count - 1] = step->token;
  return ids;
}

std::vector<u32> Matcher::tokens() {
  const Lock lock(mutex_);
  return tokens(*step_);
}

std::string Matcher::forced_bytes() {
  Parser& parser = workspace_->parser;
  std::string forced;
  for (Position position = step_->position; forced.size() < kLongestForced && !parser.can_stop(position);) {
    Position only;
    char chosen = 0;
    for (const char byte : ordinary_first()) {
      const Position next = parser.advance(position, {&byte, 1});
      if (!next.is_live()) continue;
      if (only.is_live()) return forced;
      only = next, chosen = byte;
    }
    if (!only.is_live()) break;
    forced += chosen, position = only;
  }
  return forced;
}

std::vector<u32> Matcher::forced_tokens() {
  return locked([&] {
    std::string forced = forced_bytes();
    if (is_unspaced(*step_) && forced[0] == ' ') forced.insert(0, " ");
    std::vector<u32> ids;
    std::string_view rest = forced;
    for (const Step* step = step_; !rest.empty();) {
      std::int64_t longest = -1;
      vocabulary_->trie->each_prefix(rest, [&](u32, Span<const u32> tokens) { longest = tokens[tokens.size - 1]; });
      if (!(step = after_within_budget(*step, longest))) break;
      ids.push_back(step->token);
      rest.remove_prefix(vocabulary_->trie->spelling(step->token).size());
    }
    return ids;
  });
}

}  // namespace maskwright
