#include "match/habits.hpp"

namespace maskwright {
namespace {

constexpr u8 kAnyWide = 0, kMostSightings = 8;
constexpr u32 kLongestCounted = 24;  // tokens of a value, or items of an array

}  // namespace

u64 Trail::since_key(const Outlook& outlook) const {
  return is_in_key_ || outlook.in_key.empty() ? since_key_ : mix(level().key, 'k');
}

void Trail::add(const Outlook& outlook, u8 byte) {
  // A key ends at a byte that no key can take, or at one that was singled out to follow it.
  const bool is_key = outlook.in_key.has(byte) && !(is_in_key_ && is_blank(byte) && byte != ' ');
  const bool is_markup = !outlook.in_text.has(byte);
  since_key_ = mix(since_key(outlook), byte);
  if (is_key) key_ = mix(is_in_key_ ? key_ : 0, byte);
  if (is_in_key_ && !is_key) since_key_ = level().key = key_;
  is_in_key_ = is_key;

  const bool is_value = !outlook.named.has(byte);
  if (!is_value || !value_bytes_) tokens_ = 0;
  value_bytes_ = is_value ? value_bytes_ + 1 : 0;
  last_bytes_ = last_bytes_ << 8 | byte;
  margin.add(byte, is_markup);
  if (!is_markup) return;
  if (is_opener(byte)) {
    const u64 outer = level().key;
    ++depth_;
    level() = {mix(outer, byte), 0};
  } else if (is_closer(byte) && depth_) {
    --depth_;
    since_key_ = mix(level().key, level().items);
  } else if (byte == ',') {
    since_key_ = mix(level().key, ++level().items);
  }
}

void Habits::Outcomes::add(u8 byte) {
  if (bytes[0] != byte) {
    const u8 count = bytes[1] == byte ? counts[1] : 0;
    counts[1] = std::min<u8>(counts[0] + counts[1] - count, kMostSightings);
    bytes[1] = counts[1] == counts[0] ? bytes[0] : kAnyWide;
    bytes[0] = byte;
    counts[0] = count;
  }
  if (counts[0] < kMostSightings) {
    ++counts[0];
  } else if (counts[1]) {
    --counts[1];
  }
}

std::array<Habits::Context, 3> Habits::contexts(const Trail& trail, const Outlook& outlook) {
  const u64 choice = outlook.signature();
  const u32 length = std::min(outlook.has_wide ? trail.value_tokens() : trail.level().items, kLongestCounted);
  const bool is_inside_token = outlook.has_wide && trail.value_bytes_ && !trail.tokens_;
  const bool is_key = !outlook.in_key.empty();
  // The further a text has followed an earlier one, the likelier it goes on so.
  const float doubt = is_key || !outlook.has_wide ? 0.25f : trail.value_bytes_ ? 0.6f / trail.value_bytes_ : 1.2f;
  return {{{mix(mix(trail.last_bytes_, 1), outlook.has_wide), 0.3f, true},
           {is_inside_token || is_key ? 0 : mix(mix(trail.level().key, choice), length), 0.5f, false},
           {mix(trail.since_key(outlook), outlook.has_wide), doubt, true}}};
}

void Habits::learn(const Trail& trail, const Outlook& outlook, u8 byte) {
  for (const Context& context : contexts(trail, outlook)) {
    if (context.key) outcomes_[context.key].add(context.is_exact || outlook.named.has(byte) ? byte : kAnyWide);
  }
}

void Habits::sway(const Trail& trail, const Outlook& outlook, Odds& odds) const {
  odds.scale_to(1);
  for (const Context& context : contexts(trail, outlook)) {
    const Outcomes* seen = context.key ? outcomes_.find(context.key) : nullptr;
    if (!seen) continue;
    float counts[2];
    for (u32 i = 0; i < 2; ++i) {
      const bool is_possible = seen->bytes[i] == kAnyWide || outlook.bytes.has(seen->bytes[i]);
      counts[i] = is_possible ? seen->counts[i] * (i ? 0.8f : 1) : 0;
    }
    const float total = counts[0] + counts[1] + context.doubt;
    odds.scale_to(context.doubt / total);
    for (u32 i = 0; i < 2; ++i) {
      if (counts[i] > 0) odds.add(seen->bytes[i] == kAnyWide ? Odds::kWide : seen->bytes[i], counts[i] / total);
    }
  }
}

}  // namespace maskwright
