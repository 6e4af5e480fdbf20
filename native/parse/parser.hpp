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
  Position begin_token(const Position& position) { return obeys_counts ? count_token(position) : position; }
  Position advance(Position position, std::string_view bytes);
  // The readings of both.
  Position unite(const Position& a, const Position& b);
  bool can_stop(const Position& position);
  // Whether a set of tokens can come next.
  bool may_take_whole_token(const Position& position);

  // Equal positions become one object, which remembers where each byte leads. Dead ones become null.
  const Position* intern(const Position& position);
  const Position* step(const Position* interned, u8 byte);

  // Calls `visit(closure)` for what can begin here. A closure may not know the free key that has just ended.
  template <class Visit>
  void each_closure(const Position& position, Visit visit) {
    if (position.ended) visit(frames.closure(position.ended));
    for (const Thread& thread : position.threads) {
      if (thread.is_whole()) visit(closure_after(thread));
    }
  }

  // items.cpp
  // An item after so many more bytes.
  struct ItemSpot {
    const Position* inner;
    const Seen* seen;  // null once it differs from all earlier items
    u32 quoting, depth = 0;
    u32 from = 0;  // in a search, the index of the spot before
    u8 byte = 0;

    static ItemSpot of(const Thread& item) { return {item.inner, item.taken.seen, item.index}; }

    // Calls `visit(byte)` for those after which it still follows an earlier item, the blanks first.
    template <class Visit>
    void each_staying_byte(Visit visit) const {
      for (const u8 blank : {' ', '\n', '\t', '\r'}) {
        if (Quoting::skips(quoting, blank)) visit(blank);
      }
      std::for_each(seen->bytes.begin(), seen->bytes.end(), visit);
    }
  };
  // Its `inner` is null if the item cannot read the byte.
  ItemSpot next_spot(const ItemSpot& spot, u8 byte, u32 from = 0);
  // Whether the item can still differ from all earlier ones.
  bool has_new_item(const ItemSpot& spot);
  // Follows the earlier items, at most `deepest` of `bytes` far, to the nearest spot where this one is new and
  // `will_do`. Returns the bytes that lead there.
  std::optional<Bytes> search_new_item(const Thread& item, const ByteSet& bytes, i64 deepest,
                                       const std::function<bool(const ItemSpot&)>& will_do);
  // After a free key or an item, whatever its text.
  Frame* after_any(const Thread& thread) {
    return thread.kind == Thread::kItem ? frames.after_any_item(thread.frame)
                                        : frames.after_any_extra(thread.frame, thread.index);
  }

  const Program& program;
  Store& store;
  const Stops& stops;
  Arena arena;
  Frames frames;
  bool obeys_counts = program.has_counts;
  bool shares_texts = false;  // A free key is one object however it is cut into tokens, so such readings merge.

 private:
  // A byte, or kWholeToken plus a token's id.
  using Input = u32;
  static constexpr Input kWholeToken = 256;

  // What the threads of one position become. Each level of nesting borrows one.
  struct Successors {
    Vector<Thread> threads, settled;
    Vector<Frame*> ended;
  };
  class Borrowed;

  // The result's threads are in `next`.
  Position read(const Position& position, Input input, Successors& next);
  void read(const Closure& closure, Input input, Successors& next);
  void read(const Thread& thread, Input input, Successors& next);
  void read_in_terminal(const Thread& thread, u8 byte, Successors& next);
  void read_in_words(const Thread& thread, u8 byte, Successors& next);
  void read_in_counted(const Thread& thread, Input input, Successors& next);
  // Equal texts are one object.
  const Text* shared_text(const Text* before, u8 byte);
  Position gather(Successors& next);
  Position keep(const Position& position);

  Position count_token(const Position& position);
  const Position* as_inner(const Position* interned);
  // After a free key or an item that is whole.
  const Closure& closure_after(const Thread& thread);
  const Closure& exact_closure_after(const Thread& thread);

  // items.cpp
  std::optional<Thread> read_in_item(const Thread& thread, u8 byte);
  bool can_become_new(const ItemSpot& start);
  Frame* after_item(const Thread& item);
  ByteSet first_bytes(const Position& position);

  Automaton& automaton_;
  Interner<Position, false> positions_;
  Memo<const Position, false> steps_;
  Memo<const Text, false> texts_;
  Memo<const Thread, false> extras_;       // by frame and index, with `shares_texts`
  Memo<const Closure, false> after_keys_;  // by one of those and a text
  Memo<Frame, false> after_items_;
  Memo<const bool, false> new_items_;
  Vector<std::unique_ptr<Successors>> successors_;  // by level of nesting
  std::size_t borrowed_ = 0;
};

}  // namespace maskwright
