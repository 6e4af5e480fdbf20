#include "match/guesser.hpp"

namespace maskwright {
namespace {

constexpr u32 kLongestCatchUp = 1024;  // tokens; what came before them stays unread
constexpr u32 kLongestDraft = 1024;    // tokens
constexpr u64 kReadingSteps = 400'000, kGuessingSteps = 200'000;

// Runs on so many steps, and ends quietly at any limit.
template <class Work>
void try_within(u64 steps, Work work) {
  Limits limits = Fuel::limits();
  limits.reply_steps = limits.call_steps = std::min(limits.call_steps, steps);
  try {
    Allowance(limits).run(work);
  } catch (const LimitError&) {
  }
}

u32 last_token(const History& history) { return history.count ? history.token : kNoToken; }

}  // namespace

Guesser::Guesser(const std::shared_ptr<Workspace>& workspace)
    : workspace_(workspace), manner_{{}, {}, {}, Cutter(workspace->parser().store.trie, workspace->parser().stops)} {}

bool Guesser::follows(const std::shared_ptr<Workspace>& workspace, const History& history) const {
  if (workspace_.lock() != workspace) return false;
  if (!read_ || !read_->count) return true;
  const History* same = &history;
  while (same->count > read_->count) same = same->before;
  // A change of budget makes a new history of the same tokens.
  return same->before == read_->before && same->token == read_->token;
}

void Guesser::read_token(Parser& parser, Outlook& outlook, const History& history) {
  auto& [trail, layout, habits, cutter] = manner_;
  const History& before = *history.before;
  if (before.count) cutter.learn(last_token(*before.before), before.token, history.token);
  std::string_view text = parser.store.trie.spelling(history.token);
  if (!before.count && parser.store.trie.drops_leading_space && text.substr(0, 1) == " ") text.remove_prefix(1);
  Position position = before.position;
  for (std::size_t at = 0; at < text.size() && position.is_live(); ++at) {
    const u8 byte = text[at];
    outlook.look(position);
    if (outlook.has_gap && is_blank(byte)) {
      trail.margin.add_blank(byte);
    } else {
      if (outlook.has_gap_before(byte)) layout.learn(trail.margin, byte);
      if (outlook.has_choice) habits.learn(trail, outlook, byte);
      trail.add(outlook, byte);
    }
    if (at + 1 < text.size()) position = parser.advance(position, text.substr(at, 1));
  }
  trail.end_token();
}

void Guesser::catch_up(Parser& parser, Outlook& outlook, const History& history) {
  Vector<const History*> unread;
  const u32 known = std::max(read_ ? read_->count : 0, shortfall(history.count, kLongestCatchUp));
  read_ = &history;  // If the fuel runs out, the rest stays unread.
  for (const History* it = &history; it->count > known; it = it->before) unread.push_back(it);
  for (; !unread.empty(); unread.pop_back()) read_token(parser, outlook, *unread.back());
}

std::vector<u32> Guesser::guess(Workspace& workspace, const History& history, u32 most, float least_chance) {
  std::vector<u32> draft;
  if (history.stopped) return draft;
  Parser& parser = workspace.parser();
  Outlook outlook(parser);
  try_within(kReadingSteps, [&] { catch_up(parser, outlook, history); });
  try_within(kGuessingSteps, [&] {
    Forecast forecast(manner_, parser, outlook, parser.begin_token(history.position), last_token(history),
                      least_chance);
    for (const History* last = &history; draft.size() < std::min(most, kLongestDraft);) {
      const u32 token = forecast.next_token();
      if (token == kNoToken || !(last = workspace.after(*last, token))) break;
      draft.push_back(token);
    }
  });
  return draft;
}

}  // namespace maskwright
