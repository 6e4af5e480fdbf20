#include "match/summaries.hpp"

#include "base/workers.hpp"

namespace maskwright {
namespace {

// Of tokens that reach a part without summaries.
const Summary kNoSummary;

// Larger sets are shared with the splits that they come from. Smaller ones are merged.
constexpr u32 kFewExits = 512;
constexpr std::size_t kFewSets = 12;
constexpr u32 kLongRun = 16, kTokensOfRun = 64;

// Each round of such a repeat is a place of its own, so its summaries would seldom be used twice.
bool counts_far(const Frame& frame) {
  constexpr u32 kFewRounds = 8;
  const Node& node = *frame.node;
  return frame.kind == Frame::kRepeat && (node.most == kInfinite ? node.least : node.most) > kFewRounds;
}

u64 place_key(const Frame& frame) {
  return u64(frame.node->id) << 33 | u64(frame.kind == Frame::kEnter) << 32 | frame.index;
}

}  // namespace

bool Summariser::pass(Vector<Arrival>& arrivals, u64 last_step, Passage& passage) {
  last_step_ = last_step;
  return pass(arrivals, passage);
}

bool Summariser::pass(Vector<Arrival>& arrivals, Passage& passage) {
  PairSet seen;
  while (!arrivals.empty()) {
    Fuel::spend(4);
    const auto [exits, frame] = arrivals.back();
    arrivals.pop_back();
    if (!seen.add(address(exits), address(frame))) continue;
    if (frame->kind == Frame::kJoin) {
      frame->each_continuation([&, exits = exits](Frame* next) { arrivals.push_back({exits, next}); });
      continue;
    }
    const Place* place = place_of(*frame);
    if (place && place->first.meets(exits->byte_set)) {
      const Summary* found = summary(*exits, *place, *frame);
      if (!found) return false;
      if (found == &kNoSummary) place = nullptr;
      passage.inside.insert(passage.inside.end(), found->inside.begin(), found->inside.end());
      for (const Exits* next : found->exits) arrivals.push_back({next, frame->parent});
    }
    if (!place) {
      passage.left.push_back({exits, frame});
    } else if (place->can_be_empty) {
      arrivals.push_back({exits, frame->parent});
    }
  }
  return true;
}

const Place* Summariser::place_of(const Frame& frame) {
  if (frame.kind != Frame::kEnter && frame.kind != Frame::kSequence && frame.kind != Frame::kRepeat) return nullptr;
  if (counts_far(frame)) return nullptr;
  const Place* place = store_.places.get(parser_.program.id, place_key(frame), [&] {
    const Closure& closure = closure_alone(frame);
    auto is_terminal = [](const Thread& thread) { return thread.kind == Thread::kTerminal; };
    Place* made = store_.arena.zeros<Place>(1).data;
    made->first = closure.first;
    made->can_be_empty = closure.can_stop;
    made->starts_only_terminals =
        closure.complete && std::all_of(closure.threads.begin(), closure.threads.end(), is_terminal);
    return made;
  });
  return place->starts_only_terminals ? place : nullptr;
}

const Closure& Summariser::closure_alone(const Frame& frame) {
  Frames& frames = parser_.frames;
  return frames.closure(alone_.get(0, place_key(frame), [&] { return frames.alone(frame); }));
}

const Summary* Summariser::summary(const Exits& exits, const Place& place, const Frame& frame) {
  if (const Summary* known = place.summaries.known(&exits)) return known;
  if (Fuel::spent_so_far() > last_step_) return nullptr;
  const Exits& readable = store_.readable(exits, place.first);
  const Summary* made = deeper([&] {
    if (&readable != &exits) return summary(readable, place, frame);
    const Vector<const Exits*> parts = apart(exits);
    return parts.empty() ? work_out(exits, frame) : united(parts, place, frame);
  });
  return made ? place.summaries.publish(&exits, made, store_.arena) : nullptr;
}

// A token can leave a node at many points of a long run, such as `-----`. The sets of those points are many more than
// the points, so each is summarised alone. Returns nothing if the exits stay together.
Vector<const Exits*> Summariser::apart(const Exits& exits) {
  if (exits.count == 1 || exits.count > kFewExits || !exits.nodes) return {};
  Fuel::spend(exits.count);
  Vector<const Exits*> parts;
  nodes_.clear();
  for (const u32 index : Span<const u32>{exits.nodes, exits.count}) {
    const TrieNode& node = store_.trie.nodes[index];
    const bool is_thin = node.characters >= kLongRun && node.end - node.begin <= kTokensOfRun;
    if (is_thin && !(node.groups & kLowercaseGroup)) {
      parts.push_back(store_.exit_sets.of_ordered({index}));
    } else {
      nodes_.push_back(index);
    }
  }
  if (!parts.empty() && !nodes_.empty()) parts.push_back(store_.exit_sets.of_ordered(nodes_));
  return parts;
}

const Summary* Summariser::united(const Vector<const Exits*>& parts, const Place& place, const Frame& frame) {
  Vector<TokenSet> inside;
  Vector<const Exits*> exits;
  for (const Exits* part : parts) {
    Fuel::spend(4);
    const Summary* found = summary(*part, place, frame);
    if (!found || found == &kNoSummary) return found;
    inside.insert(inside.end(), found->inside.begin(), found->inside.end());
    exits.insert(exits.end(), found->exits.begin(), found->exits.end());
  }
  return keep(inside, exits);
}

// The recursion ends, since every terminal takes a byte from each remainder.
const Summary* Summariser::work_out(const Exits& exits, const Frame& frame) {
  const Closure& closure = closure_alone(frame);
  Passage passage;
  Vector<Arrival> arrivals;
  passage.inside.reserve(16);
  arrivals.reserve(16);
  Fuel::spend(10 + 2 * closure.threads.size);
  for (const Thread& thread : closure.threads) {
    if (!store_.automaton.first(thread.state).meets(exits.byte_set)) continue;
    const Split& split = store_.split(exits, thread.state);
    passage.inside.push_back(split.inside);
    if (split.exits) arrivals.push_back({split.exits, thread.frame});
  }
  if (!pass(arrivals, passage)) return nullptr;
  Vector<const Exits*> left;
  for (const Arrival& arrival : passage.left) {
    if (arrival.frame->kind != Frame::kStop) return &kNoSummary;
    left.push_back(arrival.exits);
  }
  return keep(passage.inside, left);
}

const Summary* Summariser::keep(const Vector<TokenSet>& inside, const Vector<const Exits*>& exits) {
  inside_.clear();
  for (const TokenSet& tokens : inside) inside_.add(tokens);
  return store_.arena.make(Summary{inside_.keep(store_.arena), keep_exits(exits)});
}

// Without subtrees that are all inside. A run such as `------` could otherwise leave an expression after every byte.
Span<const Exits* const> Summariser::keep_exits(const Vector<const Exits*>& all) {
  Vector<const Exits*> sets;
  nodes_.clear();
  for (const Exits* exits : all) {
    if (exits->count > kFewExits && sets.size() < kFewSets) {
      sets.push_back(exits);
      continue;
    }
    for (const u32 node : Span<const u32>{exits->nodes, exits->count}) {
      if (!inside_.has_subtree(store_.trie.nodes[node])) nodes_.push_back(node);
    }
  }
  if (!nodes_.empty()) sets.push_back(store_.exit_sets.of(nodes_));
  return store_.arena.copy(sets);
}

}  // namespace maskwright
