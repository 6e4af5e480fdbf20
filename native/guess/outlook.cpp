#include "guess/outlook.hpp"

#include "base/workers.hpp"

namespace maskwright {
namespace {

constexpr u32 kWidestNamed = 4;     // bytes of a terminal's class
constexpr u32 kNarrowestText = 40;  // likewise
constexpr u64 kBlankBits = u64(1) << ' ' | u64(1) << '\n' | u64(1) << '\t' | u64(1) << '\r';

u32 count_bytes(const ByteSet& set) {
  u32 count = 0;
  for (const u64 word : set.words) count += word ? __builtin_popcountll(word) : 0;
  return count;
}

}  // namespace

void Outlook::look(const Position& position) {
  leads_.clear();
  token_sets_.clear();
  bytes = named = in_key = in_text = going_on = {};
  has_gap = has_wide = has_declared_key = can_stop = false;
  add(position, true);
  if (in_text.has(' ')) has_gap = false;  // Blanks are a gap only if no text could take them as its own.
  for (Lead& lead : leads_) {
    if (has_gap) lead.first.words[0] &= ~kBlankBits;
    bytes.add(lead.first);
    if (!lead.is_wide) named.add(lead.first);
    if (lead.quote) named.add(lead.quote);
    if (lead.has_begun && (lead.is_wide || !lead.thread->state)) going_on.add(lead.first);
    has_wide |= lead.is_wide;
  }
  has_choice = count_bytes(bytes) > 1;
}

void Outlook::add(const Position& position, bool is_outermost) {
  parser_.each_closure(position, [&](const Closure& closure) { add(closure, is_outermost); });
  for (const Thread& thread : position.threads) add(thread, true);
}

void Outlook::add(const Closure& closure, bool is_outermost) {
  can_stop |= is_outermost && closure.can_stop;
  for (const Thread& thread : closure.threads) add(thread, false);
}

void Outlook::add(const Thread& thread, bool has_begun) {
  Fuel::spend(3);
  if (thread.inner) return deeper([&] { add(*thread.inner, false); });
  if (thread.kind == Thread::kTokens) return token_sets_.push_back(thread.node);
  Lead& lead = leads_.emplace_back(Lead{&thread, {}, has_begun, false, 0});
  if (thread.state) {
    look_in_terminal(lead);
  } else {
    thread.words().each_branch(thread.taken.declared, [&](u8 byte, Range range) {
      Fuel::spend(2);
      if (thread.allows(range)) lead.first.add(byte);
    });
    if (has_begun || thread.kind == Thread::kKey) in_text.add(lead.first);
  }
  if (thread.kind == Thread::kKey || thread.kind == Thread::kExtra) in_key.add(lead.first);
  has_declared_key |= thread.kind == Thread::kKey;
}

void Outlook::look_in_terminal(Lead& lead) {
  Automaton& automaton = parser_.store.automaton;
  const State* state = lead.thread->state;
  lead.first = automaton.first(state);
  ByteSet others = lead.first;
  others.words[0] &= ~kBlankBits;
  const u32 width = count_bytes(others);
  lead.is_wide = width > kWidestNamed;
  if (width < kNarrowestText && !state->escaped) {
    const u64 blanks = lead.first.words[0] & kBlankBits;
    has_gap |= (blanks & (blanks - 1)) != 0;
    return;
  }
  in_text.add(lead.first);
  for (const u8 quote : {'"', '\''}) {
    if (lead.first.has(quote) && !state->accepting && automaton.step(state, quote)->accepting) lead.quote = quote;
  }
}

std::optional<u32> Outlook::only_token() const {
  if (token_sets_.size() != 1 || token_sets_[0]->ids.size != 1) return {};
  const IdRange ids = token_sets_[0]->ids[0];
  return ids.end == ids.begin + 1 ? std::optional(ids.begin) : std::nullopt;
}

}  // namespace maskwright
