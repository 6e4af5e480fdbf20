// Counting and listing the texts of a state.
#pragma once

#include "text/automaton.hpp"

namespace maskwright {

// The live prefixes of one length after another, by the state that they lead to. Whole texts that are shorter, and
// prefixes of one length, all lead to different texts. No lock: it has one owner.
class Census {
 public:
  struct Tally {
    const State* state;
    u64 prefixes;  // or `cap`, if there are more
  };

  // Only prefixes made of `bytes` count.
  Census(Automaton& automaton, const State* start, u64 cap, const ByteSet& bytes = kAllBytes);

  const Vector<Tally>& level() const { return level_; }
  // To the prefixes that are one byte longer.
  void advance();

 private:
  Automaton& automaton_;
  const u64 cap_;
  const ByteSet bytes_;
  Vector<Tally> level_;
  u64 states_ = 0;
};

// The number of texts, or `cap` if there are more.
u64 count_texts(Automaton& automaton, const State* start, u64 cap);
// All of a finite number of texts.
Vector<Bytes> list_texts(Automaton& automaton, const State* start);

}  // namespace maskwright
