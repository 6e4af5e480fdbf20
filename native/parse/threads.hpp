// Where a reply stands: threads, and the graph of frames that says what follows each.
//
// A thread is one reading of the reply so far: a place in a leaf, and the frame to resume when the leaf ends. As in
// Earley's parser, all entries into one node at one place in the text share a frame that joins their continuations. So
// left recursion is a cycle, and ambiguity stays polynomial.
//
// A counted node and an item of a distinct one are leaves too. Their thread holds a whole position of its own, whose
// frames end where the leaf does.
//
// Lock: all of these belong to one workspace, and are used under its mutex. Once made they never change, but for what
// a frame remembers.
#pragma once

#include <tuple>

#include "parse/members.hpp"
#include "text/automaton.hpp"

namespace maskwright {

struct Frame;
struct Position;

// Where a JSON text stands with respect to its strings. Blanks outside them make no item differ from another.
struct Quoting {
  enum : u32 { kOutside, kInside, kAfterBackslash };

  static bool skips(u32 quoting, u8 byte) {
    return quoting == kOutside && (byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r');
  }
  static u32 after(u32 quoting, u8 byte) {
    if (quoting == kInside) return byte == '"' ? kOutside : byte == '\\' ? kAfterBackslash : kInside;
    return quoting == kAfterBackslash || byte == '"' ? kInside : kOutside;
  }
};

struct Thread {
  enum Kind : u8 {
    kTerminal,
    kWords,
    kKey,      // in a declared key; the frame is a `Frame::kKey`
    kExtra,    // in a free key; likewise
    kTokens,   // before a whole token
    kCounted,  // in a counted node
    kItem,     // in an item of a distinct node; the frame is a `Frame::kItem`
  };
  static constexpr u32 kJoint = kInfinite;  // the `index` of a thread that follows several extras at once

  Kind kind;
  // Of an extra. Of a counted node, the tokens that it may take after the current one. Of an item, its quoting.
  u32 index = 0;
  Frame* frame = nullptr;
  const State* state = nullptr;     // terminal and extra
  const Node* node = nullptr;       // all but terminal
  Taken taken;                      // words and key use `declared` for their place
  const Text* text = nullptr;       // extra and item
  const Position* inner = nullptr;  // counted and item; equal ones are one object

  const Words& words() const { return node->words; }
  // Whether a words or key thread may write one of these texts.
  bool allows(Range range) const;
  // Whether it is a free key or an item that is whole, and not taken.
  bool is_whole() const;

  // Threads at one place read the same texts, so one of them can stand for all.
  auto place() const {
    const bool owns_frame = kind == kKey || kind == kExtra || kind == kItem;
    return std::tuple(state, node, taken.declared.begin, taken.declared.depth, owns_frame ? frame : nullptr, text,
                      inner, index);
  }
  // Whether it is the same reading of a counted node, with more tokens left. Such threads are neighbours by place.
  bool outlasts(const Thread& other) const {
    return kind == kCounted && node == other.node && inner == other.inner && frame == other.frame &&
           index > other.index;
  }
  bool operator==(const Thread& other) const { return frame == other.frame && place() == other.place(); }
};

// The threads that a frame starts, each before its first byte. Leaves that can be empty have been looked through.
struct Closure {
  Span<Thread> threads;
  ByteSet first;            // includes every byte that one of them can read
  bool has_tokens = false;  // one may read a whole token
  bool can_stop = false;
  bool complete = true;  // false if threads are left out, because the free key before them was not remembered
};

struct Frame {
  enum Kind : u8 {
    kStop,
    kUnknown,   // what follows depends on a free key or an item that was not remembered
    kJoin,      // resume `parent` and all of `links`; if `Frames::join` made it, they are `index` in all
    kEnter,     // `node` comes next
    kSequence,  // item `index` of `node` comes next
    kRepeat,    // `index` items are done
    kBetween,   // a member is done, or none has begun
    kKey,       // the separator is done; `links` remembers the frames after keys
    kItem,      // item `index` of a distinct node comes next, and is none of `seen`
  };
  struct Link {
    Frame* frame;
    Link* next;
    u32 key;
  };

  Kind kind;
  u32 id = 0;  // counts up within a workspace
  u32 index = 0;
  u32 visited = 0;  // by which closure last
  const Node* node = nullptr;
  Frame* parent = nullptr;
  const Progress* progress = nullptr;
  union {
    const u32* allowed_keys = nullptr;  // of kKey
    const Seen* seen;                   // of kItem
  };
  Link* links = nullptr;

  // What it remembers, so that a loop which comes round to it computes nothing new.
  Frame* next = nullptr;  // after the next item; of a join, the equal one that threads use
  const Closure* closure = nullptr;

  // Calls `visit(frame)` for each frame that may follow this one's own part.
  template <class Visit>
  void each_continuation(Visit visit) const {
    if (parent) visit(parent);
    for (const Link* link = kind == kJoin ? links : nullptr; link; link = link->next) visit(link->frame);
  }
};

inline bool Thread::allows(Range range) const {
  return kind == kWords ? !range.empty() : any_bit(frame->allowed_keys, range.begin, range.end);
}

// It is immutable, so forking and rolling back copy only this.
struct Position {
  Span<const Thread> threads;  // inside leaves
  Frame* ended = nullptr;      // what follows the leaves that can end here, free keys and items aside
  u64 hash = 0;                // if it is interned

  mutable bool can_stop = false;  // known only inside a thread, once that has read something

  bool is_live() const { return threads.size || ended; }
};

inline bool Thread::is_whole() const {
  const bool can_end = kind == kExtra ? state->accepting : kind == kItem && inner->can_stop;
  return can_end && !taken.ends(words());
}

// For debugging: a line for each thread, and for each frame that they lead to. A large graph is cut short.
std::string describe(const Position& position);

}  // namespace maskwright
