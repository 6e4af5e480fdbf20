#include "guess/layout.hpp"

#include "text/alphabet.hpp"

namespace maskwright {
namespace {

constexpr u64 kAfterAnyOpener = 1, kAfterAnyColon = 2;
constexpr u8 kWidestGap = 100, kUsualIndent = 2;

u8 kind_of(u8 byte) { return is_letter(byte) || is_digit(byte) || byte == '"' ? 'a' : byte; }

Gap shifted(Gap gap, int indent) {
  if (gap.breaks) gap.width = u8(std::clamp(gap.width + indent, 0, int(kWidestGap)));
  return gap;
}

}  // namespace

void Gap::add(u8 blank) {
  if (blank == '\r') {
    has_returns = true;
  } else if (blank == '\n') {
    breaks = std::min<u8>(breaks + 1, kWidestGap);
    width = 0;
  } else {
    width = std::min<u8>(width + 1, kWidestGap);
    has_tabs = blank == '\t';
  }
}

bool Gap::starts_with(const Gap& other) const {
  return breaks == other.breaks ? width >= other.width : breaks > other.breaks && !other.width;
}

void Gap::append_rest(const Gap& start, Bytes& text) const {
  for (u32 line = start.breaks; line < breaks; ++line) {
    const bool has_begun = !line && start.has_returns;
    text += has_returns && !has_begun ? "\r\n" : "\n";
  }
  text.append(width - start.width, has_tabs ? '\t' : ' ');
}

void Margin::add(u8 byte, bool is_markup) {
  if (gap_.breaks) indent_ = gap_.width;
  if (is_opener(last_byte_)) levels_[depth_ % kLevels].opening = gap_;
  if (is_markup && is_opener(byte)) levels_[++depth_ % kLevels] = {byte, indent_, {}};
  if (is_markup && is_closer(byte) && depth_) --depth_;
  last_byte_ = is_markup ? byte : 'a';
  gap_ = {};
}

u64 Layout::key_of(const Margin& margin, u8 next) {
  const u8 last = margin.last_byte_;
  const bool is_broken = margin.level().opening.breaks;
  auto key = [](u8 first, u8 second, u8 detail) { return mix(0, first << 16 | second << 8 | detail); };
  if (is_opener(last)) return key(last, is_closer(next) ? '}' : is_opener(next) ? '{' : 'a', 0);
  if (is_closer(next)) return key('a', next, is_broken);
  if (last == ',') return key(last, margin.level().opener, is_broken);
  if (last == ':') return key(last, is_opener(next), 0);
  return key(kind_of(last), kind_of(next), 0);
}

void Layout::learn(const Margin& margin, u8 next) {
  const Gap gap = shifted(margin.gap_, -margin.level().indent);
  gaps_[key_of(margin, next)] = gap;
  if (is_opener(margin.last_byte_) && !is_closer(next)) gaps_[mix(0, kAfterAnyOpener)] = gap;
  if (margin.last_byte_ == ':') gaps_[mix(0, kAfterAnyColon)] = gap;
}

Layout::Expected Layout::expect(const Margin& margin, u8 next) const {
  const Gap* seen = gaps_.find(key_of(margin, next));
  const Expected expected =
      seen ? Expected{shifted(*seen, margin.level().indent), 0.995f, true} : expect_unseen(margin, next);
  Gap begun = margin.gap_;
  if (expected.gap.starts_with(begun)) return expected;
  const bool lacks_indent = begun.breaks && !begun.width && is_opener(margin.last_byte_);
  // Tokenizers keep the last space of an indent for the next token, so an odd one is likely to grow.
  if (begun.breaks && !begun.has_tabs) begun.width += begun.width % 2;
  if (lacks_indent) begun.width = margin.level().indent + kUsualIndent;
  return {begun, lacks_indent ? 0.45f : 0.9f, false, true};
}

// What the usual printers of JSON write, going by the gaps that have been seen.
Layout::Expected Layout::expect_unseen(const Margin& margin, u8 next) const {
  const Margin::Level& level = margin.level();
  const u8 last = margin.last_byte_;
  if (is_opener(last)) {
    if (is_closer(next)) return {{}, 0.95f};
    const Gap* seen = gaps_.find(mix(0, kAfterAnyOpener));
    return seen ? Expected{shifted(*seen, level.indent), 0.9f} : Expected{{}, 0.5f};
  }
  if (is_closer(next)) {
    Gap gap = level.opening;
    if (gap.breaks) gap.width = level.indent;
    return {gap, 0.95f};
  }
  if (last == ',' && level.opening.breaks) return {level.opening, 0.95f};
  if (last == ',' || last == ':') {
    const Gap* seen = gaps_.find(mix(0, kAfterAnyColon));
    return seen ? Expected{*seen, 0.95f} : Expected{{0, 1}, 0.85f};
  }
  const bool opens_tag = next == '<' || next == kControlLead;
  const bool is_beside_tag = last == '>' ? opens_tag || is_opener(next) : last && opens_tag;
  if (is_beside_tag) return {{1}, 0.7f};
  const bool parts_words = is_letter(last) && is_letter(next);
  const bool ends_item = next == ',' || next == ':';
  return {{0, parts_words}, ends_item ? 0.98f : 0.7f};
}

}  // namespace maskwright
