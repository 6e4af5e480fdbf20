#include "text/automaton.hpp"

namespace maskwright {

State* Automaton::make(const Term* term, const Decoder* decoder, bool escaped) {
  Fuel::spend(10);
  const Span<Lazy<const State>> targets = arena_.zeros<Lazy<const State>>(decoder->moves.size);
  targets[0].publish(&dead_);
  State* state = arena_.zeros<State>(1).data;
  state->term = term;
  state->decoder = decoder;
  state->slots = decoder->slots;
  state->targets = targets.data;
  state->escaped = escaped;
  return state;
}

const State* Automaton::state_of(const Term* term, bool escaped) {
  assert(!term->is_unsearched());
  if (term == terms.nothing()) return &dead_;
  return term->cache.states[escaped].get([&] {
    const Facts& facts = term->facts;
    State* state = make(term, decoders_.of(terms.partition(term), escaped), escaped);
    state->accepting = facts.nullable;
    state->final = term == terms.empty();
    state->match_length = term->match_length();
    state->safe = safe_run(*term);
    if (escaped) state->safe.groups &= ~kEscapedGroups;
    state->endless = (facts.plain && facts.upper == kInfinite) || state->has_plenty_after(0);
    return state;
  });
}

const State* Automaton::compute_target(const State* state, u32 slot) {
  Fuel::spend(5);
  const Decoder::Move& move = state->decoder->moves[slot];
  const Lazy<const State>& target = state->targets[slot];
  if (!move.more) return target.publish(state_of(terms.derive(state->term, move.symbol_class), state->escaped));
  for (const u32 symbol_class : move.more->classes) {
    Fuel::spend(1);
    const Term* after = terms.derive(state->term, symbol_class);
    if (after == terms.nothing()) continue;
    State* inside = make(state->term, move.more, state->escaped);
    inside->partial = true;
    inside->match_length = plus(after->match_length(), 1);
    return target.publish(inside);
  }
  return target.publish(&dead_);
}

const ByteSet& Automaton::compute_first(const State* state) {
  Fuel::spend(40);
  ByteSet bytes;
  for (u32 byte = 0; byte < 256; ++byte) {
    if (step(state, byte) != &dead_) bytes.add(byte);
  }
  return *state->first.publish(arena_.make(bytes));
}

Groups Automaton::compute_loops(const State* state) {
  Vector<u32> ranges;
  const Partition& partition = terms.partition(state->term);
  for (u32 i = 0; i < partition.starts.size && !state->partial; ++i) {
    Fuel::spend(1);
    if (terms.unresolved_derivative(state->term, partition.classes[i]) != state->term) continue;
    if (ranges.empty() || ranges.back() + 1 != partition.starts[i]) ranges.insert(ranges.end(), 2, partition.starts[i]);
    ranges.back() = i + 1 < partition.starts.size ? partition.starts[i + 1] - 1 : kHuge;
  }
  const Groups groups = groups_within(ranges.data(), ranges.size()) & ~(state->escaped ? kEscapedGroups : 0);
  state->loops.store(groups, std::memory_order_relaxed);
  return groups;
}

const State* Automaton::counterpart(const State* state, const Term* clamped) {
  if (clamped == state->term) return state;
  if (!state->partial) return state_of(clamped, state->escaped);
  if (&terms.partition(clamped) != &terms.partition(state->term)) return state;
  Vector<const State*> pending = {state_of(clamped, state->escaped)};
  Set<const Decoder*> seen;
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const Span<Decoder::Move> moves = pending[i]->decoder->moves;
    Fuel::spend(4 * moves.size);
    for (u32 slot = 1; slot < moves.size; ++slot) {
      if (!moves[slot].more || !seen.insert(moves[slot].more).second) continue;
      const State* next = follow(pending[i], slot);
      if (next == &dead_) continue;
      if (next->decoder == state->decoder) return next;
      pending.push_back(next);
    }
  }
  return state;
}

}  // namespace maskwright
