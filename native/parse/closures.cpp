// The closure of a frame: every leaf that can come next, each with the frame that follows it.
//
// An older frame never comes to point at a join that is still growing. So a closure that runs out of fuel leaves
// behind only frames that are whole, or that nothing can reach.
#include "parse/frames.hpp"

namespace maskwright {
namespace {

// A join of one adds nothing. Skipping it keeps right recursion from building a chain.
Frame* shortcut(Frame* frame) {
  u64 skipped = 0;
  for (; frame->kind == Frame::kJoin && !frame->links; frame = frame->parent) ++skipped;
  if (skipped > 8) Fuel::spend(skipped);
  return frame;
}

}  // namespace

const Closure& Frames::close(Frame* frame) {
  ++round_;
  first_new_id_ = count_;
  closure_ = {};
  threads_.clear();
  made_.clear();
  tasks_.clear();
  to_resume(frame);
  while (!tasks_.empty()) {
    Fuel::spend(3);
    const Task task = tasks_.back();
    tasks_.pop_back();
    if (task.node) {
      enter(*task.node, task.frame);
    } else {
      resume(task.frame);
    }
  }
  // The joins that this closure made have all their continuations now.
  for (Frame* made : made_) made->parent = shortcut(made->parent);
  for (Thread& thread : threads_) thread.frame = settled(thread.frame);
  merge(threads_);
  closure_.threads = arena_.copy(threads_);
  if (!closure_.complete) closure_.first = kAllBytes;
  return *(frame->closure = arena_.make(closure_));
}

// A new join of older frames may equal an earlier one. With that one, an ambiguous loop comes round to a known closure.
Frame* Frames::settled(Frame* frame) {
  frame = shortcut(frame);
  if (frame->kind != Frame::kJoin || frame->id < first_new_id_) return frame;
  if (!frame->next) {
    bool are_older = true;
    merging_.clear();
    frame->each_continuation([&](Frame* next) {
      merging_.push_back(shortcut(next));
      are_older &= merging_.back()->id < first_new_id_;
    });
    frame->next = are_older ? join(merging_) : frame;
  }
  return frame->next;
}

void Frames::add_thread(const Thread& thread) {
  ByteSet first;
  if (thread.state) {
    first = automaton_.first(thread.state);
  } else if (thread.inner) {
    first = kAllBytes;
  } else if (thread.kind != Thread::kTokens) {
    thread.words().each_branch(thread.taken.declared, [&](u8 byte, Range) {
      Fuel::spend(2);
      first.add(byte);
    });
  }
  const bool may_take_token = thread.kind == Thread::kTokens || thread.kind == Thread::kCounted;
  if (first.empty() && !may_take_token) return;
  closure_.first.add(first);
  closure_.has_tokens |= may_take_token;
  threads_.push_back(thread);
}

void Frames::enter_leaf(const Node& node, Frame* then) {
  bool can_be_empty = node.nullable;
  if (node.kind == Node::kTerminal) {
    const State* state = automaton_.start(*node.pattern, node.escaped);
    if (state == automaton_.dead()) return;
    add_thread({Thread::kTerminal, 0, then, state, nullptr, {}});
    can_be_empty = state->accepting;
  } else if (node.kind == Node::kWords) {
    add_thread({Thread::kWords, 0, then, nullptr, &node, {node.words.all()}});
  } else if (node.kind == Node::kTokens) {
    add_thread({Thread::kTokens, 0, then, nullptr, &node, {}});
  } else if (node.most) {
    add_thread({Thread::kCounted, node.most - 1, then, nullptr, &node, {}, nullptr, start(*node.items[0])});
  }
  if (can_be_empty) to_resume(then);
}

void Frames::enter(const Node& node, Frame* then) {
  if (!node.possible) return;
  if (node.is_leaf()) return enter_leaf(node, then);

  auto make_new = [&](auto... fields) { return made_.emplace_back(make(fields...)); };
  Frame* join = then;
  if (!node.has_one_way_in) {
    NodeNotes& notes = notes_[node.id];
    if (notes.entered == round_) {
      link(notes.join, then);
      const bool has_ended_already = notes.join->visited == round_;
      if (has_ended_already) to_resume(then);
      return;
    }
    notes.join = join = make_new(Frame::kJoin, nullptr, then);
    notes.entered = round_;
  }
  if (node.kind == Node::kChoice) {
    for (const Node* item : node.items) to_enter(item, join);
  } else if (node.kind == Node::kMembers) {
    to_resume(make_new(Frame::kBetween, &node, join, 0, arena_.make(Progress(node))));
  } else if (node.kind == Node::kDistinct) {
    to_resume(made_.emplace_back(before_item(node, join, 0, nullptr)));
  } else if (node.kind == Node::kRepeat) {
    to_resume(make_new(Frame::kRepeat, &node, join));
  } else if (node.items.size > 1) {
    to_enter(node.items[0], make_new(Frame::kSequence, &node, join, 1));
  } else if (node.items.size == 1) {
    to_enter(node.items[0], join);
  } else {
    to_resume(join);
  }
}

void Frames::resume(Frame* frame) {
  if (std::exchange(frame->visited, round_) == round_) return;
  switch (frame->kind) {
    case Frame::kStop:
      closure_.can_stop = true;
      break;
    case Frame::kUnknown:
      closure_.complete = false;
      break;
    case Frame::kJoin:
      frame->each_continuation([&](Frame* next) { to_resume(next); });
      break;
    case Frame::kEnter:
      to_enter(frame->node, frame->parent);
      break;
    case Frame::kSequence:
      resume_sequence(frame);
      break;
    case Frame::kRepeat:
      resume_repeat(frame);
      break;
    case Frame::kBetween:
      resume_between(frame);
      break;
    case Frame::kKey:
      resume_key(frame);
      break;
    case Frame::kItem:
      add_thread(item_thread(frame));
      break;
  }
}

void Frames::resume_sequence(Frame* frame) {
  const Node* node = frame->node;
  const Node* item = node->items[frame->index];
  const bool is_last = frame->index + 1 == node->items.size;
  if (is_last) return to_enter(item, frame->parent);
  if (!frame->next) frame->next = made_.emplace_back(make(Frame::kSequence, node, frame->parent, frame->index + 1));
  to_enter(item, frame->next);
}

void Frames::resume_repeat(Frame* frame) {
  const Node* node = frame->node;
  if (frame->index >= node->least) to_resume(frame->parent);
  if (frame->index >= node->most) return;
  if (!frame->next) {
    const bool counts = frame->index < node->least || node->most != kInfinite;
    frame->next = counts ? made_.emplace_back(make(Frame::kRepeat, node, frame->parent, frame->index + 1)) : frame;
  }
  // An empty item only uses up the count, so the next frame would start nothing that this one does not.
  if (node->items[0]->nullable) frame->next->visited = round_;
  to_enter(node->items[0], frame->next);
}

void Frames::resume_between(Frame* frame) {
  const Progress& progress = *frame->progress;
  const Members& members = *frame->node->members;
  if (progress.can_close()) to_resume(frame->parent);
  if (!frame->next) {
    const u32* keys = progress.allowed_keys(arena_);
    if (!keys && !has_free_member(frame)) return;
    frame->next = made_.emplace_back(make(Frame::kKey, frame->node, frame->parent, 0, &progress));
    frame->next->allowed_keys = keys;
  }
  to_enter(progress.is_first() ? members.first : members.separator, frame->next);
}

bool Frames::has_free_member(Frame* frame) {
  const Progress& progress = *frame->progress;
  for (u32 extra = 0; extra < frame->node->members->extras.size; ++extra) {
    if (!progress.allows_extra(extra)) continue;
    if (!progress.has_floor()) return true;
    // Capacities count the keys that are left, but not those that are left above the last one.
    if (!progress.knows_taken()) return closure_.complete = false;
    const Thread thread = extra_thread(frame, extra);
    if (thread.state != automaton_.dead() && has_free_key(automaton_, thread.state, thread.taken, thread.words()))
      return true;
  }
  return false;
}

void Frames::resume_key(Frame* frame) {
  const Node& node = *frame->node;
  const Progress& progress = *frame->progress;
  if (frame->allowed_keys) {
    add_thread({Thread::kKey, 0, frame, nullptr, &node, {node.words.all()}});
    const bool allows_empty_key = node.words.ends(node.words.all()) && has_bit(frame->allowed_keys, 0);
    if (allows_empty_key) to_resume(after_key(frame, 0));
  }
  for (u32 extra = 0; extra < node.members->extras.size; ++extra) {
    Fuel::spend(2);
    const JointKeys& joint = joint_keys(node);
    const bool is_joint = joint.has(extra);
    if ((is_joint && extra != joint.extras[0]) || !progress.allows_extra(extra)) continue;
    if (!progress.knows_taken()) {
      closure_.complete = false;
      return;
    }
    const Thread thread = extra_thread(frame, is_joint ? Thread::kJoint : extra);
    if (thread.state == automaton_.dead()) continue;
    add_thread(thread);
    if (thread.is_whole()) to_resume(after_extra(thread));
  }
}

}  // namespace maskwright
