#include "guess/forecast.hpp"

namespace maskwright {
namespace {

constexpr std::size_t kUsualText = 96;   // bytes
constexpr std::size_t kOvershoot = 5;    // bytes past the likely text
constexpr float kWorthFollowing = 0.3f;  // past the likely text, the least chance of a byte that stands for its class
constexpr float kOutOfPlace = 0.05f;     // that a byte comes which the end of the last token speaks against

}  // namespace

Forecast::Forecast(const Manner& manner, Parser& parser, Outlook& outlook, const Position& position, u32 last_token,
                   float least_chance)
    : manner_(manner),
      parser_(parser),
      outlook_(outlook),
      least_chance_(least_chance),
      position_(position),
      trail_(manner.trail),
      last_token_(last_token) {
  text_.reserve(kUsualText);
  if (last_token == kNoToken && parser.store.trie.drops_leading_space) text_ += ' ';
}

u32 Forecast::next_token() {
  while (can_go_on_) {
    const std::size_t wanted = cut_ + manner_.cutter.reach(uncut());
    if (text_.size() >= wanted) break;
    while (can_go_on_ && text_.size() < wanted) can_go_on_ = step();
  }
  if (cut_ >= likely_) return take_whole_token();
  const u32 token = manner_.cutter.first_token(last_token_, uncut());
  cut_ += parser_.store.trie.spelling(token).size();
  last_token_ = token;
  return cut_ <= likely_ ? token : kNoToken;
}

// Where the grammar names a token by its id.
u32 Forecast::take_whole_token() {
  const bool is_forced = cut_ == text_.size() && outlook_.bytes.empty() && !outlook_.can_stop;
  const std::optional<u32> token = is_forced ? outlook_.only_token() : std::nullopt;
  if (!token || parser_.stops.has(*token)) return kNoToken;
  position_ = parser_.after_token(position_, *token, false);
  can_go_on_ = true;
  last_token_ = *token;
  return last_token_;
}

bool Forecast::step() {
  outlook_.look(position_);
  if (outlook_.bytes.empty()) {
    const bool needs_gap = outlook_.has_gap && !outlook_.can_stop;
    return needs_gap && add_gap('a');
  }
  const Odds::Entry choice = choose();
  const bool is_likely = choice.byte != Odds::kOther && chance_ * choice.weight >= least_chance_;
  const bool is_followed = is_likely || choice.weight >= kWorthFollowing;
  // A byte that is not followed only stands for those that may come.
  const bool is_typical = is_followed || (choice.byte != Odds::kOther && !outlook_.has_wide);
  const char byte = char(is_typical ? choice.byte : plainest_byte());
  if (outlook_.has_gap_before(byte)) add_gap(byte);
  if (!append({&byte, 1}, is_followed ? choice.weight : 0)) return false;
  trail_.add(outlook_, byte);
  const std::size_t overshoot = text_.size() - likely_;
  const bool may_move_a_cut = is_followed && likely_ > cut_ && overshoot < kOvershoot;
  return !overshoot || may_move_a_cut;
}

bool Forecast::append(std::string_view bytes, float chance) {
  const Position next = parser_.advance(position_, bytes);
  if (!next.is_live()) return false;
  position_ = next;
  text_ += bytes;
  chance_ *= chance;
  if (chance_ >= least_chance_ && chance_ > 0) likely_ = text_.size();
  return true;
}

// Returns whether it added any blank.
bool Forecast::add_gap(u8 next) {
  const Layout::Expected expected = manner_.layout.expect(trail_.margin, next);
  Bytes blanks;
  expected.gap.append_rest(trail_.margin.gap(), blanks);
  if (blanks.empty() && outlook_.bytes.empty()) blanks += ' ';
  const bool is_doubtful = text_.empty() && !expected.is_seen && is_ruled_out(blanks.empty() ? next : blanks[0]);
  const std::size_t likely = likely_;
  if (!append(blanks, is_doubtful ? kOutOfPlace : expected.chance)) return false;
  const u8 last = trail_.margin.last_byte();
  const bool depends_on_next = last != ':' && last != ',' && !is_opener(last) && !outlook_.bytes.empty();
  if (depends_on_next) likely_ = likely;  // It becomes likely only with that byte.
  for (const u8 blank : blanks) trail_.margin.add_blank(blank);
  return !blanks.empty();
}

u8 Forecast::plainest_byte() const {
  return *std::find_if(kPlainestFirst.begin(), kPlainestFirst.end(), [&](u8 byte) { return outlook_.bytes.has(byte); });
}

Odds::Entry Forecast::choose() {
  if (!outlook_.has_choice && !outlook_.can_stop) {
    u8 only = 0;
    outlook_.bytes.each([&](u8 byte) { only = byte; });
    return {only, 1};
  }
  outlook_.weigh(chance_of_ending(), odds_);
  odds_.adjust([&](u8 byte) { return commonness(byte); });
  manner_.habits.sway(trail_, outlook_, odds_);
  if (text_.empty()) {
    odds_.adjust([&](u8 byte) { return fit_with_last_token(byte); });
    odds_.scale_to(1);
  }
  return odds_.best();
}

// That a value which could end here does. Names and short strings end after few words, and prose with a sentence.
float Forecast::chance_of_ending() const {
  constexpr u32 kLongestName = 4;  // tokens
  if (!trail_.value_bytes) return 0.02f;
  if (!trail_.is_between_tokens) return 0.1f;
  const u8 last = u8(trail_.last_bytes);
  const bool is_number = !outlook_.in_text.has('a') && is_digit(last);
  if (is_number) return manner_.cutter.would_absorb(last_token_, '0') ? 0.8f : 0.3f;
  if (!outlook_.in_key.empty()) return is_letter(last) ? 0.55f : 0.1f;
  const bool is_prose = !trail_.key() || trail_.value_tokens > kLongestName;
  const bool is_prose_in_value = is_prose && trail_.key();
  if (last == '.') return is_prose_in_value ? 0.5f : 0.05f;
  const bool ends_word = is_letter(last) || is_digit(last);
  if (!ends_word) return 0.03f;
  return is_prose ? 0.08f : 0.33f;
}

// How much more often than its rivals a byte is written, whatever the grammar.
float Forecast::commonness(u8 byte) const {
  if (!outlook_.in_key.empty() || outlook_.going_on.has(byte)) return 1;
  const Margin& margin = trail_.margin;
  const bool is_value_start = !outlook_.in_text.has(byte) && !outlook_.named.has(',');
  if (is_closer(byte) && is_opener(margin.last_byte())) return 0.05f;
  if (byte == ',' && margin.opener() == '[' && !outlook_.has_wide) return trail_.items() == 0 ? 2.5f : 0.7f;
  if (byte == '\n' && !outlook_.has_wide && margin.last_byte())
    return 6;  // Markup that may break its line mostly does.
  if (is_value_start && byte == '"') return 3;
  if (is_value_start && byte == 't') return 1.4f;
  if (is_value_start && byte == 'n') return 0.2f;
  return 1;
}

// How the last token ended says what it was not followed by.
float Forecast::fit_with_last_token(u8 byte) const {
  if (outlook_.has_gap_before(byte)) {
    const Layout::Expected expected = manner_.layout.expect(trail_.margin, byte);
    const Gap& begun = trail_.margin.gap();
    if (expected.is_contradicted) return kOutOfPlace;
    if (expected.gap.breaks > begun.breaks) byte = '\n';
    if (expected.gap.breaks == begun.breaks && expected.gap.width > begun.width) byte = ' ';
  }
  return is_ruled_out(byte) ? kOutOfPlace : 1;
}

// Whether the last token would have taken this byte in. Tokenizers do cut runs of blanks short.
bool Forecast::is_ruled_out(u8 byte) const {
  return trail_.margin.gap().empty() && manner_.cutter.would_absorb(last_token_, byte);
}

}  // namespace maskwright
