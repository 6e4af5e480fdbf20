#include "guess/habits.hpp"

namespace maskwright {
namespace {

constexpr u8 kUnnamed = 0;  // as an outcome: some byte of a wide class
constexpr u8 kMostSightings = 8;
constexpr u32 kLongestCounted = 24;  // tokens of a value, or items of a container
constexpr u32 kMatchedBytes = 4;     // of `kLastBytes`
constexpr float kWeightOfUsual = 4;  // in tests: how slowly a reply's own record replaces the usual doubt

}  // namespace

void Habits::Outcomes::add(u8 byte) {
  if (bytes[0] != byte) {
    const u8 count = bytes[1] == byte ? counts[1] : 0;
    counts[1] = std::min<u8>(counts[0] + counts[1] - count, kMostSightings);
    bytes[1] = counts[1] == counts[0] ? bytes[0] : kUnnamed;
    bytes[0] = byte;
    counts[0] = count;
  }
  if (counts[0] < kMostSightings) {
    ++counts[0];
  } else if (counts[1]) {
    --counts[1];
  }
}

std::array<u64, Habits::kContexts> Habits::keys_of(const Trail& trail, const Outlook& outlook) {
  std::array<u64, kContexts> keys{};
  // Lengths are in tokens, so they say nothing inside one.
  if (outlook.in_key.empty() ? trail.is_between_tokens || !trail.value_bytes : !outlook.has_declared_key) {
    const bool is_at_comma = !trail.value_bytes && outlook.named.has(',') && trail.margin.opener() == '[';
    u64 choice = mix(outlook.has_wide, std::min(is_at_comma ? trail.items() : trail.value_tokens, kLongestCounted));
    for (const u64 word : outlook.named.words) choice = mix(choice, word);
    if (outlook.has_wide ? trail.is_between_tokens : outlook.named.has('\n')) keys[kLength] = choice;
    if (outlook.in_key.empty()) keys[kKeyAndLength] = mix(choice, trail.key());
  }
  const bool is_in_value = trail.value_bytes >= kMatchedBytes - 1 && !outlook.has_declared_key;
  if (is_in_value) keys[kLastBytes] = mix(kLastBytes, trail.last_bytes << (64 - 8 * kMatchedBytes) >> 16);
  keys[kSinceKey] = mix(trail.since_key(outlook), outlook.has_wide);
  return keys;
}

Habits::Kind Habits::kind_of(const Trail& trail, const Outlook& outlook, u8 expected) {
  if (outlook.in_key.has(expected) && (outlook.has_declared_key || !trail.value_bytes)) return kKey;
  if (expected == kUnnamed || outlook.named.has(expected)) {
    return is_letter(expected) || is_digit(expected) ? kWord : kMarkup;
  }
  if (!trail.value_bytes) return kValueStart;
  if (is_digit(expected)) return kDigit;
  return is_letter(expected) && is_letter(u8(trail.last_bytes)) && trail.value_bytes > 1 ? kInWord : kAfterWord;
}

float Habits::doubt(u32 context, Kind kind) const {
  // Wrong for each time right, in replies to real schemas.
  static constexpr float kUsual[kContexts][kKinds] = {
      // In the order of `Kind`. A context that never expects a kind has 1 for it.
      {1, 1.5f, 1, 1, 1, 1, 1},                       // kLength
      {1, 0.5f, 1, 1, 0.05f, 0.45f, 0.3f},            // kLastBytes
      {1, 0.3f, 1, 1, 1, 1, 1},                       // kKeyAndLength
      {0.1f, 0.2f, 1.5f, 2.0f, 0.02f, 0.15f, 0.35f},  // kSinceKey
  };
  const float usual = kUsual[context][kind], usually_right = kWeightOfUsual / (1 + usual);
  const Record& record = records_[context][kind];
  return (usually_right * usual + record.wrong) / (usually_right + record.right);
}

void Habits::learn(const Trail& trail, const Outlook& outlook, u8 byte) {
  const std::array<u64, kContexts> keys = keys_of(trail, outlook);
  for (u32 context = 0; context < kContexts; ++context) {
    if (!keys[context]) continue;
    const bool is_of_bytes = context == kLastBytes || context == kSinceKey;
    const u8 outcome = is_of_bytes || outlook.named.has(byte) ? byte : kUnnamed;
    Outcomes& seen = outcomes_[keys[context]];
    if (seen.counts[0] == 1 && !seen.counts[1] && outlook.bytes.has(seen.bytes[0])) {
      Record& record = records_[context][kind_of(trail, outlook, seen.bytes[0])];
      ++(seen.bytes[0] == outcome ? record.right : record.wrong);
    }
    seen.add(outcome);
  }
}

void Habits::sway(const Trail& trail, const Outlook& outlook, Odds& odds) const {
  odds.scale_to(1);
  const std::array<u64, kContexts> keys = keys_of(trail, outlook);
  for (u32 context = 0; context < kContexts; ++context) {
    const Outcomes* seen = keys[context] ? outcomes_.find(keys[context]) : nullptr;
    if (!seen) continue;
    auto sightings = [&](u32 which) {
      const bool is_possible = seen->bytes[which] == kUnnamed || outlook.bytes.has(seen->bytes[which]);
      return is_possible ? float(seen->counts[which]) : 0;
    };
    const float counts[] = {sightings(0), 0.8f * sightings(1)};
    const float doubt = this->doubt(context, kind_of(trail, outlook, seen->bytes[0]));
    const float total = counts[0] + counts[1] + doubt;
    odds.scale_to(doubt / total);
    for (u32 which = 0; which < 2; ++which) {
      odds.add(seen->bytes[which] == kUnnamed ? Odds::kOther : seen->bytes[which], counts[which] / total);
    }
  }
}

}  // namespace maskwright
