// Continuations: a graph of stack frames, and the threads that each frame starts.
//
// A thread is a place in a leaf and the frame to resume when the leaf ends. As in Earley's parser, all entries into one
// node at one place in the text share a frame that joins their continuations. So left recursion is a cycle, and
// ambiguity stays polynomial. A frame does not change once the closure that made it is done, and it remembers its own
// closure, so a loop that comes round to the same frame computes nothing new.
#pragma once

#include <optional>

#include "budget/costs.hpp"
#include "parse/members.hpp"

namespace maskwright {

struct Frame;

struct Thread {
  enum Kind : u8 {
    kTerminal,
    kWords,
    kKey,    // in a declared key; the frame is a `Frame::kKey`
    kExtra,  // in a free key; likewise
  };

  Kind kind;
  u32 extra = 0;
  Frame* frame = nullptr;
  State* state = nullptr;        // terminal and extra
  const Words* words = nullptr;  // all but terminal
  Taken taken;                   // words and key use `declared` for their place
  const Text* text = nullptr;    // extra
};

struct Closure {
  Span<Thread> threads;  // each before its first byte; leaves that can be empty have been looked through
  ByteSet first;
  mutable u64 masked = 0;  // the last mask that visited it
  bool can_stop = false;
  bool complete = true;  // false if free keys are left out, because the one before them was not remembered
};

struct Frame {
  enum Kind : u8 {
    kStop,
    kJoin,      // resume `parent` and all of `links`
    kEnter,     // `node` comes next
    kSequence,  // item `index` of `node` comes next
    kRepeat,    // `index` items are done
    kBetween,   // a member is done, or none has begun
    kKey,       // the separator is done; `links` remembers the frames after keys
  };
  struct Link {
    Frame* frame;
    Link* next;
    u32 key;
  };

  Kind kind;
  u32 index = 0;
  const Node* node = nullptr;
  Frame* parent = nullptr;
  const Progress* progress = nullptr;
  const u32* allowed_keys = nullptr;
  Link* links = nullptr;
  Frame* next = nullptr;  // after the next item
  const Closure* closure = nullptr;
  u64 visited = 0;
  u32 own_cost = 0, cost = 0;  // with a budget: of this frame alone, and to the reply's end
};

[[noreturn]] void too_ambiguous(u32 threads);

class Frames {
 public:
  Frames(const Program& program, const Terminals& terminals, Arena& arena, const Costs* costs);

  Frame* root() const { return root_; }
  const Closure& closure(Frame* frame) { return frame->closure ? *frame->closure : close(frame); }
  Frame* join(std::vector<Frame*>& frames);
  // Leaves one thread for each place in a leaf.
  void merge(std::vector<Thread>& threads);

  Frame* after_key(Frame* key_frame, u32 key);
  // After any key of the thread's extra. It serves for masks, which cannot know the key that each token would end.
  Frame* after_any_extra(const Thread& thread);
  Frame* after_extra(const Thread& thread);
  // Bytes that include all that can follow a key of this members node.
  const ByteSet& after_keys(const Node& node);

 private:
  struct Task {
    const Node* node;  // to enter; if null, the frame is to be resumed
    Frame* frame;
  };
  struct NodeNotes {
    u64 entered = 0;
    Frame* join = nullptr;
    const ByteSet* after_keys = nullptr;
  };

  Frame* make(Frame::Kind kind, const Node* node, Frame* parent, u32 index = 0, const Progress* progress = nullptr);
  Frame* member(Frame* key_frame, const Node* value, const Progress& progress);
  u32 own_cost(const Frame& frame) const;
  static u32 total_cost(const Frame& frame);

  const Closure& close(Frame* frame);
  void enter(const Node& node, Frame* then);
  void resume(Frame* frame);
  void resume_between(Frame* frame);
  void resume_key(Frame* frame);
  void start(const Thread& thread);
  void settle();

  const Program& program_;
  const Terminals& terminals_;
  Arena& arena_;
  const Costs* costs_;
  std::optional<Prices> prices_;
  std::vector<NodeNotes> notes_;
  Frame *stop_, *root_;
  std::vector<Frame*> last_joined_, merging_;
  Frame* last_join_ = nullptr;
  std::map<std::pair<const Frame*, u32>, Frame*> more_links_;  // of key frames that have too many for a list

  // The closure in progress.
  u64 round_ = 0;
  Closure closure_;
  std::vector<Task> tasks_;
  std::vector<Thread> threads_;
  std::vector<Frame*> made_;
};

}  // namespace maskwright
