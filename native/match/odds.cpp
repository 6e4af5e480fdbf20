// How likely each byte is before anything is known of this reply. Writers mostly keep the declared order of keys,
// fill in most optional ones, and seldom add a key of their own or leave a container empty.
#include "match/outlook.hpp"

namespace maskwright {
namespace {

constexpr u32 kMostRanked = 6, kDeepestSeparator = 4;
constexpr float kNextKey = 0.85f;  // that an optional key is written when its turn has come
constexpr float kOtherKey = 0.004f, kFreeKey = 0.02f;
constexpr float kBesideMarker = 0.02f;  // that a free text goes on, when it seems to be in the middle of what ends it

float as_odds(float chance) { return chance / (1 - chance); }

// The key frame that a terminal leads to, if it is the first text of a member.
const Frame* member_after(const Thread& thread) {
  const Frame* frame = thread.frame;
  for (u32 depth = 0; depth < kDeepestSeparator; ++depth, frame = frame->parent) {
    if (frame->kind == Frame::kKey) return frame;
    if (frame->kind != Frame::kSequence && frame->kind != Frame::kJoin) break;
  }
  return nullptr;
}

template <class Visit>
void each_byte(const ByteSet& set, Visit visit) {
  for (u32 word = 0; word < 4; ++word) {
    for (u64 bits = set.words[word]; bits; bits &= bits - 1) visit(u8(64 * word + __builtin_ctzll(bits)));
  }
}

}  // namespace

void Odds::add(u32 byte, float weight) {
  Fuel::spend(1 + entries_.size() / 8);
  for (Entry& entry : entries_) {
    if (entry.byte != byte) continue;
    entry.weight += weight;
    return;
  }
  entries_.push_back({byte, weight});
}

void Odds::scale_to(float total) {
  float sum = 0;
  for (const Entry& entry : entries_) sum += entry.weight;
  for (Entry& entry : entries_) entry.weight *= sum > 0 ? total / sum : 0;
}

Odds::Entry Odds::best() const {
  Entry best{kWide, 0};
  for (const Entry& entry : entries_) {
    const bool is_better = entry.weight > best.weight || (entry.weight == best.weight && entry.byte < best.byte);
    if (entry.byte != kWide && is_better) best = entry;
  }
  return best;
}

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
    const float share = is_required ? 0.95f : ranked_.empty() ? kNextKey : 0.5f;
    ranked_.push_back({key, left * share});
    left *= 1 - share;
  }
}

// That one more member comes, against the end of the container.
float Outlook::odds_of_member(const Frame& key_frame) {
  if (key_frame.progress->is_first()) return 1;  // The closer's weight is small.
  if (key_frame.node->members->key_at.empty()) return 1.2f;
  rank_keys(key_frame);
  return ranked_.empty() ? 0.05f : as_odds(kNextKey);
}

float Outlook::weight_of_keys(const Thread& thread, Range range) {
  if (thread.kind == Thread::kWords) {
    const Range all = thread.taken.declared;
    return float(range.end - range.begin) / float(all.end - all.begin);
  }
  if (!thread.allows(range)) return 0;
  rank_keys(*thread.frame);
  float weight = kOtherKey;
  for (const Ranked& ranked : ranked_)
    weight += ranked.key >= range.begin && ranked.key < range.end ? ranked.weight : 0;
  return weight;
}

float Outlook::weight_of_terminal(const Lead& lead) {
  const Thread& thread = *lead.thread;
  if (thread.kind == Thread::kExtra) return thread.taken.declared.depth ? kFreeKey / 20 : kFreeKey;
  const Frame* member = member_after(thread);
  return member ? odds_of_member(*member) : 1;
}

void Outlook::weigh(float ending, Odds& odds) {
  // Leaves that have not begun come after some that can end here, and share the chance that those do.
  float after_leaves = 1, after_free_key = 0, fresh = 0;
  bool has_marker = false;
  for (const Lead& lead : leads_) {
    const Thread& thread = *lead.thread;
    if (lead.first.empty()) continue;
    if (!lead.has_begun && !lead.follows_free_key) fresh += thread.state ? weight_of_terminal(lead) : 1;
    if (thread.kind == Thread::kExtra) after_free_key = weight_of_terminal(lead) * as_odds(ending);
    has_marker |= lead.has_begun && thread.kind == Thread::kTerminal && !lead.is_wide;
  }
  for (const Lead& lead : leads_) {
    const Thread& thread = *lead.thread;
    const Range range = thread.taken.declared;
    if (lead.first.empty() || fresh == 0) continue;
    if (thread.kind == Thread::kTerminal && thread.state->accepting && (lead.has_begun || lead.is_wide)) {
      after_leaves = as_odds(ending) / fresh;
    } else if (!thread.state && lead.has_begun && thread.words().ends(range)) {
      after_leaves = weight_of_keys(thread, {range.begin, range.begin + 1}) / fresh;
    }
  }

  odds.clear();
  for (const Lead& lead : leads_) {
    const Thread& thread = *lead.thread;
    const bool is_free_text = thread.state && lead.is_wide && thread.state->accepting;
    const float scale = lead.follows_free_key ? after_free_key : lead.has_begun || is_free_text ? 1 : after_leaves;
    if (!thread.state) {
      thread.words().each_branch(thread.taken.declared, [&](u8 byte, Range range) {
        if (lead.first.has(byte)) odds.add(byte, scale * weight_of_keys(thread, range));
      });
    } else if (lead.is_wide) {
      const bool is_outdone = has_marker && in_text.meets(lead.first);
      odds.add(Odds::kWide, scale * weight_of_terminal(lead) * (is_outdone ? kBesideMarker : 1));
    } else {
      const float weight = scale * weight_of_terminal(lead);
      each_byte(lead.first, [&](u8 byte) { odds.add(byte, weight); });
    }
  }
  if (can_stop) odds.add(Odds::kWide, after_leaves);
}

}  // namespace maskwright
