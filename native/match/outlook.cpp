#include "match/outlook.hpp"

#include "base/workers.hpp"

namespace maskwright {
namespace {

constexpr u32 kWidestNamed = 4;     // bytes of a terminal's class
constexpr u32 kNarrowestText = 40;  // likewise
constexpr u64 kBlankBits = u64(1) << ' ' | u64(1) << '\n' | u64(1) << '\t' | u64(1) << '\r';

u32 count_of(const ByteSet& set) {
  u32 count = 0;
  for (const u64 word : set.words) count += word ? __builtin_popcountll(word) : 0;
  return count;
}

}  // namespace

void Outlook::look(const Position& position) {
  leads_.clear();
  token_sets_.clear();
  bytes = named = in_key = in_text = going_on = {};
  has_gap = has_wide = can_stop = false;
  add(position, true);
  // Blanks are a gap only if no text could take them as its own.
  if (in_text.has(' ')) has_gap = false;
  for (Lead& lead : leads_) {
    if (has_gap) lead.first.words[0] &= ~kBlankBits;
    bytes.add(lead.first);
    if (!lead.is_wide) named.add(lead.first);
    if (lead.has_begun && (lead.is_wide || !lead.thread->state)) going_on.add(lead.first);
    has_wide |= lead.is_wide;
  }
  count = count_of(bytes);
}

void Outlook::add(const Position& position, bool is_outermost) {
  if (position.ended) add(parser_.frames.closure(position.ended), false, is_outermost);
  for (const Thread& thread : position.threads) {
    add(thread, true, false);
    if (!thread.is_whole()) continue;
    const Position alone{{&thread, 1}};
    parser_.each_closure(alone, [&](const Closure& next) { add(next, thread.kind == Thread::kExtra, is_outermost); });
  }
}

void Outlook::add(const Closure& closure, bool follows_free_key, bool is_outermost) {
  can_stop |= is_outermost && closure.can_stop;
  for (const Thread& thread : closure.threads) add(thread, false, follows_free_key);
}

void Outlook::add(const Thread& thread, bool has_begun, bool follows_free_key) {
  Fuel::spend(3);
  if (thread.inner) return deeper([&] { add(*thread.inner, false); });
  if (thread.kind == Thread::kTokens) return token_sets_.push_back(thread.node);
  Lead lead{&thread, {}, has_begun, false, follows_free_key};
  if (thread.state) {
    lead.first = parser_.store.automaton.first(thread.state);
    const u32 blanks = __builtin_popcountll(lead.first.words[0] & kBlankBits);
    const u32 others = count_of(lead.first) - blanks;
    lead.is_wide = others > kWidestNamed;
    if (others >= kNarrowestText || thread.state->escaped) {
      in_text.add(lead.first);
    } else {
      has_gap |= blanks > 1;
    }
  } else {
    thread.words().each_branch(thread.taken.declared, [&](u8 byte, Range range) {
      Fuel::spend(2);
      if (thread.allows(range)) lead.first.add(byte);
    });
    if (has_begun || thread.kind == Thread::kKey) in_text.add(lead.first);
  }
  if (thread.kind == Thread::kKey || thread.kind == Thread::kExtra) in_key.add(lead.first);
  leads_.push_back(lead);
}

std::optional<u32> Outlook::only_token() const {
  if (token_sets_.size() != 1 || token_sets_[0]->ids.size != 1) return {};
  const IdRange ids = token_sets_[0]->ids[0];
  return ids.end == ids.begin + 1 ? std::optional(ids.begin) : std::nullopt;
}

u64 Outlook::signature() const {
  u64 hash = has_wide;
  for (const u64 word : named.words) hash = mix(hash, word);
  return hash;
}

}  // namespace maskwright
