// Frames that are made outside closures: joins, and those that follow keys.
#include "parse/frames.hpp"

namespace maskwright {
namespace {

constexpr u32 kMostLinks = 16;

}  // namespace

Frames::Frames(const Program& program, Automaton& automaton, Arena& arena)
    : automaton_(automaton),
      arena_(arena),
      most_threads_(program.source->limits.threads),
      notes_(program.nodes.size()),
      joins_(arena),
      more_links_(arena),
      stop_(make(Frame::kStop, nullptr, nullptr)) {}

Frame* Frames::make(Frame::Kind kind, const Node* node, Frame* parent, u32 index, const Progress* progress) {
  return arena_.make(Frame{kind, count_++, index, 0, node, parent, progress});
}

void Frames::link(Frame* owner, Frame* frame, u32 key) {
  owner->links = arena_.make(Frame::Link{frame, owner->links, key});
}

const Position* Frames::start(const Node& node) {
  const Position*& known = notes_[node.id].start;
  if (!known) known = arena_.make(Position{{}, make(Frame::kEnter, &node, stop_)});
  return known;
}

Frame* Frames::join(Vector<Frame*>& frames) {
  if (frames.size() > 1) {
    // Joining a join with one of its own parts, byte after byte, must not build a chain.
    for (std::size_t i = 0, given = frames.size(); i < given; ++i) {
      const Frame* inner = frames[i];
      if (inner->kind != Frame::kJoin || !inner->index || inner->index > kMostLinks) continue;
      frames[i] = inner->parent;
      for (const Frame::Link* part = inner->links; part; part = part->next) frames.push_back(part->frame);
    }
    Fuel::spend(6 * frames.size());
    std::sort(frames.begin(), frames.end());
    frames.erase(std::unique(frames.begin(), frames.end()), frames.end());
  }
  if (frames.size() < 2) return frames.empty() ? nullptr : frames[0];
  u64 hash = 0;
  for (const Frame* frame : frames) hash = mix(hash, address(frame));
  auto equal = [&](const Joined& other) { return are_equal(frames, other.parts); };
  auto make_join = [&] {
    Frame* joined = make(Frame::kJoin, nullptr, frames[0], u32(frames.size()));
    for (Frame* frame : span_of(frames).from(1)) link(joined, frame);
    joined->next = joined;
    return arena_.make(Joined{hash, arena_.copy(frames), joined});
  };
  return joins_.intern(hash, equal, make_join)->frame;
}

void Frames::merge(Vector<Thread>& threads) {
  if (threads.size() < 2) return;
  Fuel::spend((threads.size() < 64 ? 4 : 12) * threads.size());
  std::sort(threads.begin(), threads.end(), [](const Thread& a, const Thread& b) {
    return a.state != b.state ? a.state < b.state : (a.node || b.node) && a.place() < b.place();
  });
  std::size_t kept = 0;
  for (std::size_t at = 0, end = 1; at < threads.size(); at = end++) {
    while (end < threads.size() && threads[end].place() == threads[at].place()) ++end;
    if (end - at > 1) {
      merging_.clear();
      for (std::size_t i = at; i < end; ++i) merging_.push_back(threads[i].frame);
      threads[at].frame = join(merging_);
    }
    if (kept && threads[at].outlasts(threads[kept - 1])) --kept;
    threads[kept++] = threads[at];
  }
  threads.erase(threads.begin() + kept, threads.end());
  if (kept <= most_threads_) return;
  throw LimitError("threads",
                   "the reply so far can be read in more ways than Limits.threads=" + std::to_string(most_threads_) +
                       "; make the grammar less ambiguous or raise the limit");
}

Frame* Frames::before_value(Frame* key_frame, const Node* value, const Progress& progress) {
  const Node* node = key_frame->node;
  Frame* between = make(Frame::kBetween, node, key_frame->parent, 0, arena_.make(progress));
  return make(Frame::kEnter, node->members->infix, make(Frame::kEnter, value, between));
}

// Numbers past the declared keys stand for the extras.
Frame* Frames::after_key(Frame* key_frame, u32 key) {
  u32 links = 0;
  for (const Frame::Link* known = key_frame->links; known; known = known->next, ++links) {
    if (known->key == key) return known->frame;
  }
  if (links == kMostLinks)
    return more_links_.get(address(key_frame), key, [&] { return make_after_key(key_frame, key); });
  link(key_frame, make_after_key(key_frame, key), key);
  return key_frame->links->frame;
}

Frame* Frames::make_after_key(Frame* key_frame, u32 key) {
  const Members& members = *key_frame->node->members;
  const Progress& progress = *key_frame->progress;
  if (key == Thread::kJoint) return make(Frame::kEnter, members.infix, make(Frame::kUnknown, nullptr, nullptr));
  if (key >= members.values.size) {
    const u32 extra = key - members.values.size;
    return before_value(key_frame, members.extras[extra].value, progress.after_extra(extra, arena_));
  }
  if (members.clauses.empty()) {
    return before_value(key_frame, members.values[key], progress.after_key(key, nullptr, arena_));
  }
  Vector<Frame*> ways;
  for (const Node* value : progress.values(key)) {
    ways.push_back(before_value(key_frame, value, progress.after_key(key, value, arena_)));
  }
  return join(ways);
}

Frame* Frames::after_any_extra(Frame* key_frame, u32 extra) {
  return after_key(key_frame, extra == Thread::kJoint ? extra : key_frame->node->words.texts.size + extra);
}

Frame* Frames::after_extra(const Thread& thread) {
  const Progress& before = *thread.frame->progress;
  auto after = [&](u32 extra) {
    Progress progress = before.after_extra(extra, arena_);
    progress.remember(thread.text, before, arena_);
    return before_value(thread.frame, thread.node->members->extras[extra].value, progress);
  };
  if (thread.index != Thread::kJoint) return after(thread.index);
  Vector<Frame*> ways;
  joint_keys(*thread.node).each_extra(outcome_of(*thread.state->term), [&](u32 extra) {
    ways.push_back(after(extra));
  });
  return join(ways);
}

const ByteSet& Frames::after_keys(const Node& node) {
  const Closure& infix = closure(start(*node.members->infix)->ended);
  return infix.can_stop ? kAllBytes : infix.first;
}

const JointKeys& Frames::joint_keys(const Node& node) {
  const JointKeys*& known = notes_[node.id].joint_keys;
  if (!known) known = JointKeys::of(*node.members, automaton_, arena_);
  return *known;
}

Frame* Frames::before_item(const Node& node, Frame* then, u32 index, const Seen* seen) {
  Frame* frame = make(Frame::kItem, &node, then, index);
  frame->seen = seen;
  return frame;
}

Frame* Frames::after_item(Frame* item_frame, Frame* next_item) {
  const Node& node = *item_frame->node;
  Vector<Frame*> ways;
  if (item_frame->index + 1 >= node.least) ways.push_back(item_frame->parent);
  if (next_item) ways.push_back(make(Frame::kEnter, node.distinct->separator, next_item));
  return join(ways);
}

Frame* Frames::after_any_item(Frame* item_frame) {
  if (!item_frame->next) item_frame->next = after_item(item_frame, make(Frame::kUnknown, nullptr, nullptr));
  return item_frame->next;
}

Thread Frames::item_thread(Frame* item_frame) {
  const Node& node = *item_frame->node;
  const Position* inner = start(*node.distinct->value(item_frame->index));
  return {Thread::kItem, Quoting::kOutside, item_frame, nullptr, &node, {{}, item_frame->seen}, nullptr, inner};
}

Thread Frames::extra_thread(Frame* key_frame, u32 extra) {
  const Node& node = *key_frame->node;
  const Node* key = extra == Thread::kJoint ? nullptr : node.members->extras[extra].key;
  const State* state = key ? free_key_start(automaton_, *key, *key_frame->progress) : joint_keys(node).start;
  return {Thread::kExtra, extra, key_frame, state, &node, key_frame->progress->taken()};
}

}  // namespace maskwright
