#include "match/guesser.hpp"

namespace maskwright {
namespace {

constexpr u32 kLongestCatchUp = 1024;  // tokens; what came before them stays unread
constexpr u32 kLongestDraft = 1024;    // tokens
constexpr u64 kReadingSteps = 400'000, kGuessingSteps = 200'000;
constexpr std::size_t kLookahead = 24;  // bytes that a token's cut may depend on
constexpr float kAbsorbed = 0.05f, kOtherGap = 0.05f;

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

u32 last_token(const History& history) { return history.count ? history.token : Cutter::kNoToken; }

}  // namespace

// The likeliest text from one history on.
class Guesser::Walk {
 public:
  Walk(const Guesser& guesser, Parser& parser, Outlook& outlook, const History& history, float least_chance)
      : guesser_(guesser),
        parser_(parser),
        outlook_(outlook),
        least_chance_(least_chance),
        position_(parser.begin_token(history.position)),
        trail_(guesser.trail_),
        last_token_(last_token(history)) {}

  // The next token, or kNoToken.
  u32 next_token() {
    auto is_settled = [&] {
      const std::string_view ahead = std::string_view(text_).substr(cut_);
      return ahead.size() >= kLookahead;
    };
    while (!has_ended_ && !is_settled()) step();
    if (cut_ == likely_) return take_whole_token();
    const u32 token = guesser_.cutter_.first_token(last_token_, std::string_view(text_).substr(cut_));
    if (token == Cutter::kNoToken) return token;
    cut_ += parser_.store.trie.spelling(token).size();
    return cut_ <= likely_ ? last_token_ = token : Cutter::kNoToken;
  }

 private:
  u32 take_whole_token() {
    const std::optional<u32> token = likely_ == text_.size() && !outlook_.count ? outlook_.only_token() : std::nullopt;
    if (!token || parser_.stops.has(*token)) return Cutter::kNoToken;
    position_ = parser_.after_token(position_, *token, false);
    has_ended_ = false;
    return last_token_ = *token;
  }

  // Adds a gap and a byte. The first that are too unlikely end the walk, and serve only to show where tokens end.
  void step() {
    outlook_.look(position_);
    const Odds::Entry choice = choose();
    has_ended_ = choice.byte == Odds::kWide && !(outlook_.has_gap && !outlook_.can_stop);
    if (choice.byte == Odds::kWide && !outlook_.count && has_ended_) return;
    const bool is_likely = choice.byte != Odds::kWide && chance_ * choice.weight >= least_chance_;
    const u8 byte = is_likely || !outlook_.has_wide ? u8(choice.byte) : sample();
    if (outlook_.has_gap && !outlook_.going_on.has(byte)) add_gap(byte);
    if (!outlook_.count) return void(has_ended_ |= !has_added_);
    text_ += char(byte);
    chance_ *= is_likely ? choice.weight : 0;
    position_ = parser_.advance(position_, std::string_view(text_).substr(text_.size() - 1));
    has_ended_ = !position_.is_live() || chance_ < least_chance_ || !is_likely;
    if (has_ended_) return;
    trail_.add(outlook_, byte);
    likely_ = text_.size();
  }

  void add_gap(u8 next) {
    Layout::Expected expected = guesser_.layout_.expect(trail_.margin, next);
    const Gap begun = trail_.margin.gap();
    if (!expected.gap.starts_with(begun)) {
      // A new indent. Tokenizers keep its last space for the next token, so an odd one is likely to grow.
      expected = {begun, 0.7f};
      if (begun.breaks && !begun.has_tabs && !is_closer(next)) expected.gap.width += begun.width ? begun.width % 2 : 0;
      if (begun.breaks && !begun.width) expected.chance = 0.3f;
    }
    const std::size_t before = text_.size();
    expected.gap.append_rest(begun, text_);
    if (text_.size() == before && !outlook_.count) text_ += ' ';  // Some gap is required.
    const Position after = parser_.advance(position_, std::string_view(text_).substr(before));
    has_added_ = after.is_live();
    if (!has_added_) return text_.resize(before);
    position_ = after;
    for (const u8 blank : std::string_view(text_).substr(before)) trail_.margin.add_blank(blank);
    chance_ *= expected.chance;
    const bool suits_any_byte = trail_.margin.last_byte() == ':' || trail_.margin.last_byte() == ',' ||
                                (is_opener(trail_.margin.last_byte()) && !is_closer(next));
    if (suits_any_byte && chance_ >= least_chance_) likely_ = text_.size();
  }

  u8 sample() const {
    return *std::find_if(kPlainestFirst.begin(), kPlainestFirst.end(), [&](u8 it) { return outlook_.bytes.has(it); });
  }

  // That a value which could end here does.
  float chance_of_ending() const {
    const u8 last = text_.empty() && last_token_ != Cutter::kNoToken ? last_spelled() : 0;
    if (!trail_.value_tokens() || !last) return 0.02f;
    if (!outlook_.in_text.has('a') && is_digit(last))
      return guesser_.cutter_.would_absorb(last_token_, '0') ? 0.9f : 0.35f;
    if (last == '.') return 0.6f;
    if (!is_letter(last) && !is_digit(last)) return 0.03f;
    return trail_.value_tokens() <= 3 ? 0.35f : 0.15f;
  }
  u8 last_spelled() const {
    const std::string_view spelling = parser_.store.trie.spelling(last_token_);
    return spelling.empty() ? 0 : spelling.back();
  }

  Odds::Entry choose() {
    if (!outlook_.count) return {Odds::kWide, 0};
    if (outlook_.count == 1 && !outlook_.can_stop) return {sample_only(), 1};
    outlook_.weigh(chance_of_ending(), odds_);
    const u8 last = trail_.margin.last_byte();
    for (Odds::Entry& entry : odds_.entries()) {
      if (entry.byte == Odds::kWide) continue;
      if (is_opener(last) && is_closer(entry.byte)) entry.weight *= 0.05f;
      if (entry.byte == 'n' && outlook_.in_key.empty() && !outlook_.going_on.has('n')) entry.weight *= 0.15f;
      if (entry.byte == kControlLead) entry.weight *= 20;
    }
    guesser_.habits_.sway(trail_, outlook_, odds_);
    if (text_.empty()) weigh_evidence();
    return odds_.best();
  }

  // How the last token ended says what it was not followed by.
  void weigh_evidence() {
    for (Odds::Entry& entry : odds_.entries()) {
      if (entry.byte == Odds::kWide) continue;
      u8 first = u8(entry.byte);
      if (outlook_.has_gap && !outlook_.going_on.has(first)) {
        const Gap gap = guesser_.layout_.expect(trail_.margin, first).gap, begun = trail_.margin.gap();
        if (!gap.starts_with(begun)) entry.weight *= kOtherGap;
        if (gap.breaks > begun.breaks) {
          first = '\n';
        } else if (gap.width > begun.width) {
          first = ' ';
        }
      }
      if (last_token_ != Cutter::kNoToken && guesser_.cutter_.would_absorb(last_token_, first))
        entry.weight *= kAbsorbed;
    }
    odds_.scale_to(1);
  }

  u8 sample_only() const {
    u32 word = 0;
    while (!outlook_.bytes.words[word]) ++word;
    return u8(64 * word + __builtin_ctzll(outlook_.bytes.words[word]));
  }

  const Guesser& guesser_;
  Parser& parser_;
  Outlook& outlook_;
  const float least_chance_;
  Position position_;
  Trail trail_;
  u32 last_token_;
  Odds odds_;
  Bytes text_;
  std::size_t likely_ = 0, cut_ = 0;  // bytes of the text that are likely enough, and that are in tokens
  float chance_ = 1;
  bool has_ended_ = false, has_added_ = false;
};

Guesser::Guesser(const std::shared_ptr<Workspace>& workspace)
    : workspace_(workspace), cutter_(workspace->parser().store.trie, workspace->parser().stops) {}

bool Guesser::follows(const std::shared_ptr<Workspace>& workspace, const History& history) const {
  if (workspace_.lock() != workspace) return false;
  if (!read_ || !read_->count) return true;
  const History* same = &history;
  while (same->count > read_->count) same = same->before;
  // A change of budget makes a new history of the same tokens.
  return same->before == read_->before && same->token == read_->token;
}

void Guesser::read_token(Parser& parser, Outlook& outlook, const History& history) {
  const History& before = *history.before;
  if (before.count) cutter_.learn(last_token(*before.before), before.token, history.token);
  std::string_view text = parser.store.trie.spelling(history.token);
  if (!before.count && parser.store.trie.drops_leading_space && text.substr(0, 1) == " ") text.remove_prefix(1);
  Position position = before.position;
  for (std::size_t at = 0; at < text.size() && position.is_live(); ++at) {
    const u8 byte = text[at];
    outlook.look(position);
    if (outlook.has_gap && is_blank(byte)) {
      trail_.margin.add_blank(byte);
    } else {
      if (outlook.has_gap && !outlook.going_on.has(byte)) layout_.learn(trail_.margin, byte);
      if (outlook.count > 1) habits_.learn(trail_, outlook, byte);
      trail_.add(outlook, byte);
    }
    if (at + 1 < text.size()) position = parser.advance(position, text.substr(at, 1));
  }
  trail_.end_token();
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
    Walk walk(*this, parser, outlook, history, least_chance);
    for (const History* last = &history; draft.size() < std::min(most, kLongestDraft);) {
      const u32 token = walk.next_token();
      if (token == Cutter::kNoToken || !(last = workspace.after(*last, token))) break;
      draft.push_back(token);
    }
  });
  return draft;
}

}  // namespace maskwright
