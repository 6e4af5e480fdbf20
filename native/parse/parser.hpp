// Moves a set of threads through bytes. It is exact, and masks fall back on it for the tokens that splits cannot judge.
#pragma once

#include "parse/frames.hpp"

namespace maskwright {

// Where a reply stands. It is immutable, so forking and rolling back copy only this.
struct Position {
  Span<Thread> threads;    // inside leaves
  Frame* ended = nullptr;  // what follows the leaves that can end here, free keys aside

  bool is_live() const { return threads.size || ended; }
};

class Parser {
 public:
  Parser(std::shared_ptr<const Program> program, std::shared_ptr<Store> store, bool with_costs);

  Position start() const { return {{}, frames.root()}; }
  Position advance(Position position, std::string_view bytes);
  bool can_stop(const Position& position);
  // Tokens that will do to finish, without the stop token.
  u32 cost(const Position& position);

  // Calls `visit(closure)` for what can begin here. A closure may not know the free key that has just ended.
  template <class Visit>
  void each_closure(const Position& position, Visit visit) {
    if (position.ended) visit(frames.closure(position.ended));
    for (const Thread& thread : position.threads) {
      if (!ends_extra(thread)) continue;
      const Closure& guessed = frames.closure(frames.after_any_extra(thread));
      visit(guessed.complete ? guessed : frames.closure(frames.after_extra(thread)));
    }
  }

  static bool allows(const Thread& thread, Range range) {
    return thread.kind == Thread::kWords ? !range.empty() : any_bit(thread.frame->allowed_keys, range.begin, range.end);
  }
  // The frame after a text of a words or key thread.
  Frame* after_word(const Thread& thread, u32 word) {
    return thread.kind == Thread::kWords ? thread.frame : frames.after_key(thread.frame, word);
  }
  // To the reply's end from a range of a words or key thread. With `room`, only whether it fits is exact.
  u32 words_cost(const Thread& thread, Range range, std::optional<u32> room);
  // Whether a free key in this state can still become one that is not taken.
  bool has_free_key(State* state, const Taken& taken, const Words& words) {
    return taken.empty() || state->endless || search_free_key(state, taken, words, false) != kInfinite;
  }

  const std::shared_ptr<const Program> program;
  const Terminals terminals;
  const std::shared_ptr<const Costs> costs;  // null without a budget
  Arena arena;
  Frames frames;
  u64 steps = 0;  // of one thread by one byte, so far

 private:
  static bool ends_extra(const Thread& thread) {
    return thread.kind == Thread::kExtra && thread.state->accepting && !thread.taken.ends(*thread.words);
  }
  void step(const Thread& thread, u8 byte);
  void step(const Closure& closure, u8 byte);
  u32 search_free_key(State* state, const Taken& taken, const Words& words, bool cheapest);

  std::vector<Thread> current_, next_;
  std::vector<Frame*> ended_;
};

}  // namespace maskwright
