// The lazy byte automaton of all terms on one vocabulary. A state is a term, and how far into a symbol the bytes are.
#pragma once

#include "text/decoder.hpp"
#include "text/terms.hpp"

namespace maskwright {

struct Split;

// No lock: it is immutable but for its lazy fields.
struct State {
  const u8* slots = nullptr;                   // the decoder's
  const Lazy<const State>* targets = nullptr;  // by slot
  SafeRun safe;
  u32 match_length = 0;  // symbols that will do to reach an accepting state
  bool accepting = false;
  bool final = false;    // no byte can follow
  bool endless = false;  // known to have more texts than a reply can use up
  bool escaped = false;
  bool partial = false;  // inside a symbol
  const Decoder* decoder = nullptr;
  const Term* term = nullptr;

  Lazy<const ByteSet> first;                    // the bytes that can follow
  Notes<const Split> splits;                    // by the identity of the exits
  Lazy<const Split> whole_split;                // of all tokens
  Lazy<const Split> quoted_split;               // likewise, before a closing quote
  mutable std::atomic<Groups> loops{kNotText};  // groups that lead back here; kNotText until computed

  // Whether any safe run of this length leaves more texts than a reply can use up.
  bool has_plenty_after(u32 characters) const {
    const bool has_choices = safe.groups & (safe.groups - 1);
    return safe.groups && (safe.length == kInfinite || (has_choices && safe.length >= characters + 32));
  }
};

// Safe on any thread; see tables.hpp.
class Automaton {
 public:
  Automaton(SharedArena& arena, const Alphabet& alphabet)
      : terms(arena, alphabet), arena_(arena), decoders_(arena), starts_(arena), bound_(arena) {}

  const State* dead() const { return &dead_; }
  const State* start(const Pattern& pattern, bool escaped) {
    return starts_.get(pattern.id, escaped, [&] { return state_of(terms.resolve(terms.bind(pattern)), escaped); });
  }
  // Not resolved.
  const Term* term_of(const Pattern& pattern) {
    return bound_.get(pattern.id, 0, [&] { return terms.bind(pattern); });
  }
  const State* state_of(const Term* resolved, bool escaped);

  const State* step(const State* state, u8 byte) { return follow(state, state->slots[byte]); }
  const State* follow(const State* state, u32 slot) {
    const State* known = state->targets[slot].known();
    return known ? known : compute_target(state, slot);
  }
  const ByteSet& first(const State* state) {
    const ByteSet* known = state->first.known();
    return known ? *known : compute_first(state);
  }
  Groups loops(const State* state) {
    const Groups known = state->loops.load(std::memory_order_relaxed);
    return known != kNotText ? known : compute_loops(state);
  }
  // The same place in a symbol, in a term that the state's was clamped to; the state itself if there is none.
  const State* counterpart(const State* state, const Term* clamped);

  Terms terms;

 private:
  State* make(const Term* term, const Decoder* decoder, bool escaped);
  const State* compute_target(const State* state, u32 slot);
  const ByteSet& compute_first(const State* state);
  Groups compute_loops(const State* state);

  SharedArena& arena_;
  Decoders decoders_;
  Memo<const State> starts_;
  Memo<const Term> bound_;
  State dead_;
};

}  // namespace maskwright
