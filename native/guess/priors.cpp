// How likely each byte is before anything is known of this reply. Writers mostly keep the declared order of keys,
// fill in most optional ones, and seldom add a key of their own.
#include "guess/outlook.hpp"

namespace maskwright {
namespace {

constexpr u32 kMostRanked = 6, kLongestSeparator = 4;
// That a key is written when its turn has come: a required one, the first optional one, and one after a skipped one.
constexpr float kRequiredKey = 0.95f, kOptionalKey = 0.85f, kLaterKey = 0.5f;
constexpr float kUnrankedKey = 0.004f, kFreeKey = 0.02f;
constexpr float kDescribedObject = 30;   // against other values, where a schema lists properties but no type
constexpr float kBesideMarker = 0.02f;   // that a free text goes on, once it is in the middle of what would end it
constexpr float kSpelledMarker = 0.02f;  // that a control token is written in letters
constexpr float kStopping = 3;           // against going on, where a reply is complete and in no text

float as_odds(float chance) { return chance / (1 - chance); }

// The key frame that a terminal leads to, if it is the first text of a member.
const Frame* member_after(const Thread& thread) {
  const Frame* frame = thread.frame;
  for (u32 depth = 0; depth < kLongestSeparator; ++depth, frame = frame->parent) {
    if (frame->kind == Frame::kKey) return frame;
    if (frame->kind != Frame::kSequence && frame->kind != Frame::kJoin) break;
  }
  return nullptr;
}

bool opens_described_object(const Thread& thread) {
  const Node* next = thread.frame->kind == Frame::kSequence ? thread.frame->node->items[thread.frame->index] : nullptr;
  return next && next->kind == Node::kMembers && next->members->key_at.size;
}

bool is_key(const Thread& thread) { return thread.kind == Thread::kKey || thread.kind == Thread::kExtra; }

}  // namespace

// Ranks the keys that are declared after the last one written, and then the required ones that were passed over.
void Outlook::rank_keys(const Frame& key_frame) {
  if (std::exchange(ranked_frame_, &key_frame) == &key_frame) return;
  ranked_.clear();
  if (!key_frame.allowed_keys) return;
  const Members& members = *key_frame.node->members;
  auto is_allowed = [&](u32 key) { return has_bit(key_frame.allowed_keys, key); };
  auto is_written = [&](u32 key) { return !is_allowed(key) && has_bit(members.possible_bits.data, key); };
  const u32 keys = members.key_at.size;
  Fuel::spend(keys / 2);
  u32 from = members.ordered ? 0 : keys;
  while (from && !is_written(members.key_at[from - 1])) --from;
  float left = 1;
  for (u32 turn = 0; turn < keys && ranked_.size() < kMostRanked; ++turn) {
    const bool is_passed = from + turn >= keys;
    const u32 key = members.key_at[is_passed ? from + turn - keys : from + turn];
    const bool is_required = has_bit(members.required_bits.data, key);
    if (!is_allowed(key) || (is_passed && !is_required)) continue;
    const float share = is_required ? kRequiredKey : ranked_.empty() ? kOptionalKey : kLaterKey;
    ranked_.push_back({key, left * share});
    left *= 1 - share;
  }
}

// That one more member comes, against the end of the container.
float Outlook::odds_of_member(const Frame& key_frame) {
  if (key_frame.node->members->key_at.empty()) return 1;
  rank_keys(key_frame);
  return as_odds(ranked_.empty() ? 2 * kFreeKey : kOptionalKey);
}

// Of a range within that of a words or key thread.
float Outlook::weight_of_words(const Thread& thread, Range range) {
  const Range all = thread.taken.declared;
  if (thread.kind == Thread::kWords) return float(range.end - range.begin) / float(all.end - all.begin);
  if (!thread.frame->allowed_keys || !thread.allows(range)) return 0;
  rank_keys(*thread.frame);
  float weight = kUnrankedKey;
  for (const Ranked& ranked : ranked_) {
    if (ranked.key >= range.begin && ranked.key < range.end) weight += ranked.weight;
  }
  return weight;
}

float Outlook::weight_of_terminal(const Thread& thread) {
  // A free key that has begun like a declared one is likelier still to be that one.
  if (thread.kind == Thread::kExtra) return thread.taken.declared.depth ? kFreeKey * kFreeKey : kFreeKey;
  if (const Frame* member = member_after(thread)) return odds_of_member(*member);
  return opens_described_object(thread) ? kDescribedObject : 1;
}

// That the leaf ends here, in the units of its own bytes' weights. 0 if it cannot.
float Outlook::weight_of_ending(const Lead& lead, float ending) {
  const Thread& thread = *lead.thread;
  const Range range = thread.taken.declared;
  const bool is_at_word = thread.kind != Thread::kTerminal && thread.words().ends(range);
  const float of_word = is_at_word ? weight_of_words(thread, {range.begin, range.begin + 1}) : 0;
  if (of_word > 0 || !thread.state || !thread.state->accepting) return of_word;
  return lead.is_wide ? weight_of_terminal(thread) * as_odds(ending) : lead.has_begun;
}

void Outlook::weigh(float ending, Odds& odds) {
  // The leaves that follow one which can end here share the weight of its ending.
  auto follows = [&](const Lead& lead) {
    const Thread& thread = *lead.thread;
    const bool may_be_empty = lead.is_wide && thread.state->accepting;
    return !lead.has_begun && !may_be_empty && !is_key(thread);
  };
  float of_endings = 0, of_followers = 0;
  bool is_in_marker = false;
  for (const Lead& lead : leads_) {
    const Thread& thread = *lead.thread;
    if (lead.first.empty()) continue;
    if (follows(lead)) {
      of_followers += thread.state ? weight_of_terminal(thread) : 1;
    } else {
      of_endings = std::max(of_endings, weight_of_ending(lead, ending));
    }
    is_in_marker |= lead.has_begun && thread.kind == Thread::kTerminal && !lead.is_wide;
  }

  odds.clear();
  for (const Lead& lead : leads_) {
    const Thread& thread = *lead.thread;
    if (lead.first.empty()) continue;
    const float scale = follows(lead) && of_endings > 0 ? of_endings / of_followers : 1;
    if (!thread.state) {
      thread.words().each_branch(thread.taken.declared, [&](u8 byte, Range range) {
        if (lead.first.has(byte)) odds.add(byte, scale * weight_of_words(thread, range));
      });
      continue;
    }
    const float weight = scale * weight_of_terminal(thread);
    if (lead.is_wide) {
      odds.add(Odds::kOther, is_in_marker && lead.first.has(' ') ? weight * kBesideMarker : weight);
      if (lead.quote) odds.add(lead.quote, weight * as_odds(ending));
    } else {
      const float in_letters = lead.first.has(kControlLead) ? kSpelledMarker : 1;
      lead.first.each([&](u8 byte) { odds.add(byte, byte == '<' || byte == '[' ? weight * in_letters : weight); });
    }
  }
  if (can_stop) odds.add(Odds::kOther, has_wide ? as_odds(ending) : kStopping * odds.total());
}

}  // namespace maskwright
