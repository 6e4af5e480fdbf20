// The lazy byte automaton of all terms on one vocabulary. A state is a term, and how far into a symbol the bytes are.
//
// Nothing here locks; `Store` does. Atomic fields are published once, and are read without the lock.
#pragma once

#include "text/decoder.hpp"
#include "text/terms.hpp"

namespace maskwright {

struct Split;

struct State {
  const u8* slots = nullptr;               // the decoder's
  std::atomic<State*>* targets = nullptr;  // by slot; null until computed
  Groups safe = 0;                         // any run of these, up to `safe_length`, is live
  u32 safe_length = 0;
  bool accepting = false;
  bool final = false;    // no byte can follow
  bool endless = false;  // known to have more texts than a reply can use up
  bool escaped = false;
  bool partial = false;  // inside a symbol
  const Decoder* decoder = nullptr;
  Term* term = nullptr;

  std::atomic<const ByteSet*> first{nullptr};  // the bytes that can follow
  std::atomic<State*> clamped{nullptr};
  std::atomic<const Split*> whole_split{nullptr};  // of all tokens
  std::atomic<u32> cost{0};                        // plus one; 0 until computed
  Groups loops = kNotText;                         // groups that lead back here; kNotText until computed

  // Whether any safe run of this length leaves more texts than a reply can use up.
  bool has_plenty_after(u32 characters) const {
    return safe && (safe_length == kInfinite || ((safe & (safe - 1)) && safe_length >= characters + 32));
  }
};

class Automaton {
 public:
  Automaton(Arena& arena, const Trie& trie) : terms(arena, trie), arena_(arena), trie_(trie), decoders_(arena) {}

  State* dead() { return &dead_; }
  State* start(const Pattern& pattern, bool escaped) { return state_of(terms.bind(pattern), escaped); }
  State* step(State* state, u8 byte) { return follow(state, state->slots[byte]); }
  const ByteSet& first(State* state);
  State* clamp(State* state);
  Groups loops(State* state);

  // Tokens that will do to reach an accepting state. Unless that is 0, some token leads to a state that costs less.
  u32 cost(State* state);
  // Tokens that will do to write one of the state's texts, whichever `texts - 1` of them are ruled out.
  u32 cost_among(State* state, u64 texts);
  u64 count(State* state, u64 cap);
  // All of a finite number of texts.
  std::vector<std::string> texts(State* state);

  Terms terms;

 private:
  State* follow(State* state, u32 slot) {
    State* known = state->targets[slot].load(std::memory_order_relaxed);
    return known ? known : compute(state, slot);
  }
  State* compute(State* state, u32 slot);
  State* make(Term* term, const Decoder* decoder, bool escaped);
  State* state_of(Term* term, bool escaped);
  u32 distance(State* state);

  using Level = std::vector<std::pair<State*, u64>>;
  Level next_level(const Level& level, u64 cap, u64& work);

  Arena& arena_;
  const Trie& trie_;
  Decoders decoders_;
  State dead_;
};

}  // namespace maskwright
