// Summaries: what the rest of one node makes of a set of tokens, whatever follows that node.
//
// A summary is to a frame what a split is to a terminal. Some tokens stay inside the frame's own part of the grammar,
// and the others leave it for the frame's parent. A program's frames are new at every step, and each starts dozens of
// threads, but they stand at few *places*: a node, and how many of its items are done. So a mask needs a look-up for
// each frame of the stack that a token can reach, and a summary is worked out once, from those of the places inside it.
//
// Only places that start nothing but terminals, and are in no long count, have summaries. These know no budget.
#pragma once

#include "parse/parser.hpp"

namespace maskwright {

// No lock: it is immutable.
struct Summary {
  Span<const TokenSet> inside;
  Span<const Exits* const> exits;  // each after at least one byte
};

// No lock: it is immutable but for its notes.
struct Place {
  ByteSet first;
  bool can_be_empty;
  bool starts_only_terminals;
  Notes<const Summary> summaries;  // by exits
};

// Lock: the workspace's mutex. What it is given must outlive it.
class Summariser {
 public:
  // Remainders of tokens, for the threads that a frame starts.
  struct Arrival {
    const Exits* exits;
    Frame* frame;
  };
  struct Passage {
    Vector<TokenSet> inside;
    Vector<Arrival> left;  // at frames that have no summary
  };

  explicit Summariser(Parser& parser)
      : parser_(parser), store_(parser.store), alone_(parser.arena), inside_(store_.trie) {}

  // Takes the remainders through their frames and those that follow, as far as these have summaries. The exits must be
  // the store's or the trie's. Returns false if that takes the call past `last_step`.
  bool pass(Vector<Arrival>& arrivals, u64 last_step, Passage& passage);

 private:
  bool pass(Vector<Arrival>& arrivals, Passage& passage);
  // Null if the frame has no summaries.
  const Place* place_of(const Frame& frame);
  // The closure of a frame like this one that nothing follows.
  const Closure& closure_alone(const Frame& frame);
  // Null past the last step.
  const Summary* summary(const Exits& exits, const Place& place, const Frame& frame);
  const Summary* work_out(const Exits& exits, const Frame& frame);
  Vector<const Exits*> apart(const Exits& exits);
  const Summary* united(const Vector<const Exits*>& parts, const Place& place, const Frame& frame);
  const Summary* keep(const Vector<TokenSet>& inside, const Vector<const Exits*>& exits);
  Span<const Exits* const> keep_exits(const Vector<const Exits*>& all);

  Parser& parser_;
  Store& store_;
  Memo<Frame, false> alone_;
  TokenUnion inside_;
  Vector<u32> nodes_;
  u64 last_step_ = 0;
};

}  // namespace maskwright
