// Makes frames, and works out the threads that each one starts.
#pragma once

#include "parse/free_keys.hpp"
#include "parse/program.hpp"
#include "parse/threads.hpp"

namespace maskwright {

// Lock: the workspace's mutex.
class Frames {
 public:
  Frames(const Program& program, Automaton& automaton, Arena& arena);

  u32 count() const { return count_; }
  // Before a match of the node that nothing follows.
  const Position* start(const Node& node);
  // At the same place of the same node, and followed by nothing.
  Frame* alone(const Frame& frame) { return make(frame.kind, frame.node, stop_, frame.index); }
  const Closure& closure(Frame* frame) { return frame->closure ? *frame->closure : close(frame); }
  // One frame that resumes all of these; the same one for the same frames. It reorders them.
  Frame* join(Vector<Frame*>& frames);
  // Leaves one thread for each place in a leaf, in a fixed order.
  void merge(Vector<Thread>& threads);

  // After a text of a words or key thread.
  Frame* after_word(const Thread& thread, u32 word) {
    return thread.kind == Thread::kWords ? thread.frame : after_key(thread.frame, word);
  }
  // After any key of an extra, or of `Thread::kJoint`. It serves for masks, which cannot know each token's key.
  Frame* after_any_extra(Frame* key_frame, u32 extra);
  // After the key that the thread has read.
  Frame* after_extra(const Thread& thread);
  // Includes every byte that can follow a key of this members node.
  const ByteSet& after_keys(const Node& node);
  const JointKeys& joint_keys(const Node& node);
  // Before a free key of one extra, or of `Thread::kJoint`.
  Thread extra_thread(Frame* key_frame, u32 extra);

  Frame* before_item(const Node& node, Frame* then, u32 index, const Seen* seen);
  Thread item_thread(Frame* item_frame);
  // `next_item` is null if no other may follow. The result is null if one must.
  Frame* after_item(Frame* item_frame, Frame* next_item);
  // Whatever its text. It serves only to tell which bytes can come next.
  Frame* after_any_item(Frame* item_frame);

 private:
  // A node to enter or, if that is null, a frame to resume.
  struct Task {
    const Node* node;
    Frame* frame;
  };
  struct NodeNotes {
    u32 entered = 0;        // by which closure last
    Frame* join = nullptr;  // of its continuations there
    const Position* start = nullptr;
    const JointKeys* joint_keys = nullptr;
  };
  struct Joined {
    u64 hash;
    Span<Frame*> parts;
    Frame* frame;
  };

  // frames.cpp
  Frame* make(Frame::Kind kind, const Node* node, Frame* parent, u32 index = 0, const Progress* progress = nullptr);
  void link(Frame* owner, Frame* frame, u32 key = 0);
  Frame* before_value(Frame* key_frame, const Node* value, const Progress& progress);
  Frame* after_key(Frame* key_frame, u32 key);
  Frame* make_after_key(Frame* key_frame, u32 key);

  // closures.cpp
  const Closure& close(Frame* frame);
  void to_enter(const Node* node, Frame* then) { tasks_.push_back({node, then}); }
  void to_resume(Frame* frame) { tasks_.push_back({nullptr, frame}); }
  void add_thread(const Thread& thread);
  void enter(const Node& node, Frame* then);
  void enter_leaf(const Node& node, Frame* then);
  void resume(Frame* frame);
  void resume_sequence(Frame* frame);
  void resume_repeat(Frame* frame);
  void resume_between(Frame* frame);
  bool has_free_member(Frame* frame);
  void resume_key(Frame* frame);
  Frame* settled(Frame* frame);

  Automaton& automaton_;
  Arena& arena_;
  const u64 most_threads_;
  u32 count_ = 0;
  Vector<NodeNotes> notes_;
  Interner<Joined, false> joins_;
  Memo<Frame, false> more_links_;  // of key frames that have too many for a list
  Vector<Frame*> merging_;

  // The closure in progress.
  u32 round_ = 0;  // Each takes memory, so the workspace is replaced long before this wraps.
  u32 first_new_id_ = 0;
  Closure closure_;
  Vector<Task> tasks_;
  Vector<Thread> threads_;
  Vector<Frame*> made_;

  Frame* const stop_;
};

}  // namespace maskwright
