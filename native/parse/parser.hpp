// Moves a position through bytes and tokens. It is exact, and masks fall back on it for what splits cannot judge.
#pragma once

#include "parse/frames.hpp"
#include "tokens/stops.hpp"
#include "tokens/store.hpp"

namespace maskwright {

// Lock: the workspace's mutex. What it is given must outlive it.
class Parser {
 public:
  Parser(const Program& program, Store& store, const Stops& stops);

  Position start() { return *frames.start(*program.root); }
  // `is_first`: it is the first token of the reply.
  Position after_token(Position position, u32 token, bool is_first);
  // Counts one more token against each counted node. It comes before a token's bytes.
  Position begin_token(const Position& position) { return program.has_counts ? count_token(position) : position; }
  Position advance(Position position, std::string_view bytes);
  bool can_stop(const Position& position);

  // Equal positions become one object, which remembers where each byte leads. Dead ones become null.
  const Position* intern(const Position& position);
  const Position* step(const Position* interned, u8 byte);

  // Calls `visit(closure)` for what can begin here. A closure may not know the free key that has just ended.
  template <class Visit>
  void each_closure(const Position& position, Visit visit) {
    if (position.ended) visit(frames.closure(position.ended));
    for (const Thread& thread : position.threads) {
      if (thread.ends_key()) visit(closure_after_key(thread));
    }
  }

  // Whether a free key in this state can still become one that is not taken.
  bool has_free_key(const State* state, const Taken& taken, const Words& words) {
    return taken.empty() || state->endless || (state->accepting && !taken.ends(words)) ||
           search_free_key(state, taken, words);
  }

  const Program& program;
  Store& store;
  const Stops& stops;
  Arena arena;
  Frames frames;

 private:
  // A byte, or kWholeToken plus a token's id.
  using Input = u32;
  static constexpr Input kWholeToken = 256;

  // What the threads of one position become. Each level of nesting borrows one.
  struct Successors {
    Vector<Thread> threads, settled;
    Vector<Frame*> ended;
    std::unique_ptr<Successors> nested;
  };
  class Borrowed;

  // The result's threads are in `next`.
  Position read(const Position& position, Input input, Successors& next);
  void read(const Closure& closure, Input input, Successors& next);
  void read(const Thread& thread, Input input, Successors& next);
  void read_in_terminal(const Thread& thread, u8 byte, Successors& next);
  void read_in_words(const Thread& thread, u8 byte, Successors& next);
  void read_in_counted(const Thread& thread, Input input, Successors& next);
  Position gather(Successors& next);
  Position keep(const Position& position);

  Position count_token(const Position& position);
  const Closure& closure_after_key(const Thread& thread);
  bool search_free_key(const State* state, const Taken& taken, const Words& words);

  Automaton& automaton_;
  Interner<Position, false> positions_;
  Memo<const Position, false> steps_;
  Successors outermost_;
  Successors* free_ = &outermost_;
};

}  // namespace maskwright
