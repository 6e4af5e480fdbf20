#include "parse/frames.hpp"

namespace maskwright {
namespace {

constexpr u64 kTasksPerThread = 100;
constexpr u32 kMostLinks = 16;

// A join of one adds nothing. Skipping it keeps right recursion from building a chain.
Frame* shortcut(Frame* frame) {
  while (frame->kind == Frame::kJoin && !frame->links) frame = frame->parent;
  return frame;
}

auto place(const Thread& thread) {
  const bool owns_frame = thread.kind == Thread::kKey || thread.kind == Thread::kExtra;
  return std::make_tuple(thread.state, thread.words, thread.taken.declared.begin, thread.taken.declared.depth,
                         owns_frame ? thread.frame : nullptr, thread.text, thread.extra);
}

}  // namespace

void too_ambiguous(u32 threads) {
  throw LimitError("the reply so far can be read in more ways than Limits.threads (" + std::to_string(threads) +
                   ") allows; make the grammar less ambiguous or raise the limit");
}

Frames::Frames(const Program& program, const Terminals& terminals, Arena& arena, const Costs* costs)
    : program_(program), terminals_(terminals), arena_(arena), costs_(costs), notes_(program.nodes.size()) {
  if (costs) prices_.emplace(costs->prices(terminals));
  stop_ = make(Frame::kStop, nullptr, nullptr);
  root_ = make(Frame::kEnter, &program.nodes[0], stop_);
}

u32 Frames::own_cost(const Frame& frame) const {
  switch (frame.kind) {
    case Frame::kEnter:
      return costs_->nodes[frame.node->id];
    case Frame::kSequence:
      return costs_->rest_of_sequence(*frame.node, frame.index);
    case Frame::kRepeat:
      return times(costs_->nodes[frame.node->items[0]->id],
                   frame.node->least - std::min(frame.node->least, frame.index));
    case Frame::kBetween:
    case Frame::kKey:
      return frame.progress->cost_to_close(*prices_, frame.kind == Frame::kKey);
    default:
      return 0;
  }
}

u32 Frames::total_cost(const Frame& frame) {
  u32 rest = frame.parent ? frame.parent->cost : 0;
  for (const Frame::Link* link = frame.kind == Frame::kJoin ? frame.links : nullptr; link; link = link->next) {
    rest = std::min(rest, link->frame->cost);
  }
  return plus(frame.own_cost, rest);
}

Frame* Frames::make(Frame::Kind kind, const Node* node, Frame* parent, u32 index, const Progress* progress) {
  Frame* frame = arena_.make(Frame{kind, index, node, parent, progress});
  if (costs_) frame->own_cost = own_cost(*frame), frame->cost = total_cost(*frame);
  made_.push_back(frame);
  return frame;
}

Frame* Frames::join(std::vector<Frame*>& frames) {
  if (frames.size() > 1) {
    std::sort(frames.begin(), frames.end());
    frames.erase(std::unique(frames.begin(), frames.end()), frames.end());
  }
  if (frames.size() < 2) return frames.empty() ? nullptr : frames[0];
  if (frames == last_joined_) return last_join_;
  Frame* joined = make(Frame::kJoin, nullptr, frames[0]);
  for (std::size_t i = 1; i < frames.size(); ++i) joined->links = arena_.make(Frame::Link{frames[i], joined->links, 0});
  joined->cost = total_cost(*joined);
  last_joined_ = frames;
  return last_join_ = joined;
}

void Frames::merge(std::vector<Thread>& threads) {
  if (threads.size() < 2) return;
  std::sort(threads.begin(), threads.end(), [](const Thread& a, const Thread& b) { return place(a) < place(b); });
  std::size_t kept = 0;
  for (std::size_t at = 0, end = 1; at < threads.size(); at = end++) {
    while (end < threads.size() && place(threads[end]) == place(threads[at])) ++end;
    if (end - at > 1) {
      merging_.clear();
      for (std::size_t i = at; i < end; ++i) merging_.push_back(threads[i].frame);
      threads[at].frame = join(merging_);
    }
    threads[kept++] = threads[at];
  }
  threads.erase(threads.begin() + kept, threads.end());
  if (kept > program_.threads) too_ambiguous(program_.threads);
}

Frame* Frames::member(Frame* key_frame, const Node* value, const Progress& progress) {
  Frame* between = make(Frame::kBetween, key_frame->node, key_frame->parent, 0, arena_.make(progress));
  return make(Frame::kEnter, key_frame->node->members->infix, make(Frame::kEnter, value, between));
}

// Numbers past the declared keys stand for the extras.
Frame* Frames::after_key(Frame* key_frame, u32 key) {
  u32 links = 0;
  for (const Frame::Link* link = key_frame->links; link; link = link->next, ++links) {
    if (link->key == key) return link->frame;
  }
  if (links == kMostLinks) {
    if (const auto known = more_links_.find({key_frame, key}); known != more_links_.end()) return known->second;
  }
  const Members& members = *key_frame->node->members;
  const Progress& progress = *key_frame->progress;
  Frame* after = nullptr;
  if (key >= members.values.size) {
    const u32 extra = key - members.values.size;
    after = member(key_frame, members.extras[extra].value, progress.after_extra(extra, arena_));
  } else if (!members.clauses.size) {
    after = member(key_frame, members.values[key], progress.after_key(key, nullptr, arena_));
  } else {
    std::vector<Frame*> ways;
    for (const Node* value : progress.values(key))
      ways.push_back(member(key_frame, value, progress.after_key(key, value, arena_)));
    after = join(ways);
  }
  if (links == kMostLinks) return arena_.charge(64), more_links_[{key_frame, key}] = after;
  key_frame->links = arena_.make(Frame::Link{after, key_frame->links, key});
  return after;
}

Frame* Frames::after_any_extra(const Thread& thread) {
  return after_key(thread.frame, thread.words->texts.size + thread.extra);
}

Frame* Frames::after_extra(const Thread& thread) {
  Progress progress = thread.frame->progress->after_extra(thread.extra, arena_);
  progress.remember(thread.text, *thread.frame->progress, arena_);
  return member(thread.frame, thread.frame->node->members->extras[thread.extra].value, progress);
}

const ByteSet& Frames::after_keys(const Node& node) {
  static const ByteSet any = ByteSet::all();
  const Node* infix = node.members->infix;
  if (!notes_[infix->id].after_keys) {
    const Closure& alone = closure(make(Frame::kEnter, infix, stop_));
    notes_[infix->id].after_keys = alone.can_stop ? &any : &alone.first;
  }
  return *notes_[infix->id].after_keys;
}

const Closure& Frames::close(Frame* frame) {
  ++round_;
  closure_ = {};
  threads_.clear(), made_.clear();
  tasks_.assign(1, {nullptr, frame});
  try {
    for (u64 done = 0; !tasks_.empty(); ++done) {
      if (done == 4096) Call::turns_slow();
      if (done > program_.threads * kTasksPerThread) too_ambiguous(program_.threads);
      const Task task = tasks_.back();
      tasks_.pop_back();
      task.node ? enter(*task.node, task.frame) : resume(task.frame);
    }
  } catch (...) {
    settle();  // older frames may point to the new ones
    throw;
  }
  settle();
  merge(threads_);
  closure_.threads = arena_.copy(threads_);
  if (!closure_.complete) closure_.first = ByteSet::all();
  return *(frame->closure = arena_.make(closure_));
}

// The joins that this closure made have all their continuations now.
void Frames::settle() {
  for (Frame* frame : made_) frame->parent = shortcut(frame->parent);
  for (Thread& thread : threads_) thread.frame = shortcut(thread.frame);
  for (bool changed = costs_; changed;) {
    changed = false;
    for (Frame* frame : made_) changed |= std::exchange(frame->cost, total_cost(*frame)) != frame->cost;
  }
}

void Frames::start(const Thread& thread) {
  ByteSet first;
  if (thread.state) {
    first = terminals_.first(thread.state);
  } else {
    thread.words->each_branch(thread.taken.declared, [&](u8 byte, Range) { first.add(byte); });
  }
  if (!first.meets(first)) return;
  closure_.first.add(first);
  threads_.push_back(thread);
}

void Frames::enter(const Node& node, Frame* then) {
  if (!node.possible) return;
  if (node.kind == Node::kTerminal) {
    State* state = terminals_.start(*node.pattern, node.escaped);
    if (state == terminals_.dead) return;
    start({Thread::kTerminal, 0, then, state, nullptr, {}});
    if (state->accepting) tasks_.push_back({nullptr, then});
    return;
  }
  if (node.kind == Node::kWords) {
    start({Thread::kWords, 0, then, nullptr, &node.words, {node.words.all()}});
    if (node.nullable) tasks_.push_back({nullptr, then});
    return;
  }
  NodeNotes& notes = notes_[node.id];
  if (notes.entered == round_) {
    notes.join->links = arena_.make(Frame::Link{then, notes.join->links, 0});
    if (notes.join->visited == round_) tasks_.push_back({nullptr, then});
    return;
  }
  Frame* join = notes.join = make(Frame::kJoin, nullptr, then);
  notes.entered = round_;
  if (node.kind == Node::kChoice) {
    for (const Node* item : node.items) tasks_.push_back({item, join});
  } else if (node.kind == Node::kMembers) {
    tasks_.push_back({nullptr, make(Frame::kBetween, &node, join, 0, arena_.make(Progress(node)))});
  } else if (node.kind == Node::kRepeat) {
    tasks_.push_back({nullptr, make(Frame::kRepeat, &node, join)});
  } else if (node.items.size > 1) {
    tasks_.push_back({node.items[0], make(Frame::kSequence, &node, join, 1)});
  } else {
    tasks_.push_back({node.items.size ? node.items[0] : nullptr, join});
  }
}

void Frames::resume(Frame* frame) {
  if (std::exchange(frame->visited, round_) == round_) return;
  const Node* node = frame->node;
  switch (frame->kind) {
    case Frame::kStop:
      closure_.can_stop = true;
      break;
    case Frame::kJoin:
      tasks_.push_back({nullptr, frame->parent});
      for (const Frame::Link* link = frame->links; link; link = link->next) tasks_.push_back({nullptr, link->frame});
      break;
    case Frame::kEnter:
      tasks_.push_back({node, frame->parent});
      break;
    case Frame::kSequence:
      if (frame->index + 1 == node->items.size) return tasks_.push_back({node->items[frame->index], frame->parent});
      if (!frame->next) frame->next = make(Frame::kSequence, node, frame->parent, frame->index + 1);
      tasks_.push_back({node->items[frame->index], frame->next});
      break;
    case Frame::kRepeat:
      if (frame->index >= node->least) tasks_.push_back({nullptr, frame->parent});
      if (frame->index >= node->most) break;
      if (!frame->next) {
        const bool counts = frame->index < node->least || node->most != kInfinite;
        frame->next = counts ? make(Frame::kRepeat, node, frame->parent, frame->index + 1) : frame;
      }
      // An empty item only uses up the count, so the next frame would start nothing that this one does not.
      if (node->items[0]->nullable) frame->next->visited = round_;
      tasks_.push_back({node->items[0], frame->next});
      break;
    case Frame::kBetween:
      resume_between(frame);
      break;
    case Frame::kKey:
      resume_key(frame);
      break;
  }
}

void Frames::resume_between(Frame* frame) {
  const Progress& progress = *frame->progress;
  const Members& members = *frame->node->members;
  if (progress.can_close()) tasks_.push_back({nullptr, frame->parent});
  if (!frame->next) {
    const u32* keys = progress.allowed_keys(arena_);
    bool any = keys;
    for (u32 extra = 0; extra < members.extras.size && !any; ++extra) any = progress.allows_extra(extra);
    if (!any) return;
    frame->next = make(Frame::kKey, frame->node, frame->parent, 0, &progress);
    frame->next->allowed_keys = keys;
  }
  tasks_.push_back({progress.is_first() ? members.first : members.separator, frame->next});
}

void Frames::resume_key(Frame* frame) {
  const Progress& progress = *frame->progress;
  const Words& words = frame->node->words;
  if (frame->allowed_keys) {
    start({Thread::kKey, 0, frame, nullptr, &words, {words.all()}});
    if (words.ends(words.all()) && has_bit(frame->allowed_keys, 0)) tasks_.push_back({nullptr, after_key(frame, 0)});
  }
  for (u32 index = 0; index < frame->node->members->extras.size; ++index) {
    if (!progress.allows_extra(index)) continue;
    if (!progress.knows_taken()) {
      closure_.complete = false;
      return;
    }
    const Node& key = *frame->node->members->extras[index].key;
    const Thread thread{Thread::kExtra, index,           frame, terminals_.start(*key.pattern, key.escaped),
                        &words,         progress.taken()};
    if (thread.state == terminals_.dead) continue;
    start(thread);
    if (thread.state->accepting && !thread.taken.ends(words)) tasks_.push_back({nullptr, after_extra(thread)});
  }
}

}  // namespace maskwright
