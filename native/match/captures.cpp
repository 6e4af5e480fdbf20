#include "match/captures.hpp"

namespace maskwright {
namespace {

// A node that began at `origin`, with `done` of its items read up to `end`. Only its first reading is kept.
struct Entry {
  const Node* node;
  u32 done, origin, end;
  const Entry* before = nullptr;  // with one item fewer
  const Entry* item = nullptr;    // the last one; null if it holds no capture
};

struct EntryList {
  const Entry* entry;
  const EntryList* next;
};

// A node at an offset: the entries that wait for it there, and those of its own that are complete. The newest are
// first.
struct Request {
  const EntryList* waiting = nullptr;
  const EntryList* complete = nullptr;
};

Vector<bool> nodes_with_captures(const Program& program) {
  Vector<bool> has_capture(program.nodes.size());
  Vector<u32> pending;
  for (const Node* node : program.nodes) {
    if (node->kind == Node::kCaptured) pending.push_back(node->id);
  }
  while (!pending.empty()) {
    Fuel::spend(1);
    const Node& node = *program.nodes[pending.back()];
    pending.pop_back();
    if (has_capture[node.id] || node.members || node.distinct) continue;
    has_capture[node.id] = true;
    pending.insert(pending.end(), program.parents(node).begin(), program.parents(node).end());
  }
  return has_capture;
}

// Its agenda is a stack, so it tries readings in the order of a backtracking matcher, and stops at the first whole one.
class Chart {
 public:
  Chart(Lattice& lattice, const Vector<bool>& has_capture)
      : lattice_(lattice), has_capture_(has_capture), entries_(arena_), requests_(arena_), ends_(arena_) {}

  // The whole text's entry, or null.
  const Entry* read(const Node& root) {
    request(root, 0);
    while (!agenda_.empty()) {
      Fuel::spend(10);
      const Task task = agenda_.back();
      agenda_.pop_back();
      if (task.kind == Task::kAdd) add(task.entry);
      if (task.kind == Task::kExpect) expect(*task.entry.before, *task.entry.node);
      if (task.kind != Task::kComplete || !complete(*task.entry.before)) continue;
      const Entry& done = *task.entry.before;
      if (done.node == &root && done.origin == 0 && done.end == lattice_.text.size()) return &done;
    }
    return nullptr;
  }

 private:
  struct Task {
    enum Kind { kAdd, kExpect, kComplete };

    Kind kind;
    Entry entry;  // to add; otherwise `before` is the entry in question, and `node` the item that it expects
  };

  void to_expect(const Entry& entry, const Node* item) { agenda_.push_back({Task::kExpect, {item, 0, 0, 0, &entry}}); }

  void to_advance(const Entry& before, u32 end, const Entry* item) {
    Fuel::spend(2);
    const Node& node = *before.node;
    const bool is_spare_round = node.kind == Node::kRepeat && before.done >= node.least;
    if (is_spare_round && end == before.end) return;  // An empty one adds nothing.
    const bool counts = !is_spare_round || node.most != kInfinite;
    agenda_.push_back({Task::kAdd, {&node, before.done + counts, before.origin, end, &before, item}});
  }

  // What is pushed last is tried first.
  void add(const Entry& found) {
    const Node& node = *found.node;
    const u64 part = u64(node.id) << 32 | found.done, stretch = u64(found.origin) << 32 | found.end;
    if (entries_.known(part, stretch)) return;
    const Entry& entry = *entries_.publish(part, stretch, arena_.make(found));
    const bool is_repeat = node.kind == Node::kRepeat;
    const u32 most = is_repeat ? node.most : node.kind == Node::kChoice ? 1 : node.items.size;
    if (entry.done >= (is_repeat ? node.least : most)) agenda_.push_back({Task::kComplete, {&node, 0, 0, 0, &entry}});
    if (entry.done == most) return;
    if (node.kind != Node::kChoice) return to_expect(entry, node.items[is_repeat ? 0 : entry.done]);
    for (u32 index = node.items.size; index-- > 0;) to_expect(entry, node.items[index]);
  }

  void expect(const Entry& entry, const Node& item) {
    if (!item.possible) return;
    if (!has_capture_[item.id]) {
      for (const u32 end : ends_of(item, entry.end)) to_advance(entry, end, nullptr);
      return;
    }
    Request& wanted = request(item, entry.end);
    wanted.waiting = arena_.make(EntryList{&entry, wanted.waiting});
    for (const EntryList* done = wanted.complete; done; done = done->next)
      to_advance(entry, done->entry->end, done->entry);
  }

  // Returns false if it has more tokens than its count.
  bool complete(const Entry& entry) {
    if (entry.node->kind == Node::kCounted) {
      const Span<u32> ends = ends_of(*entry.node, entry.origin);
      if (!std::binary_search(ends.begin(), ends.end(), entry.end)) return false;
    }
    Request& wanted = request(*entry.node, entry.origin);
    wanted.complete = arena_.make(EntryList{&entry, wanted.complete});
    const std::size_t earlier = agenda_.size();
    for (const EntryList* each = wanted.waiting; each; each = each->next) to_advance(*each->entry, entry.end, &entry);
    std::reverse(agenda_.begin() + earlier, agenda_.end());  // So a rule that begins with itself grows first.
    return true;
  }

  Request& request(const Node& node, u32 offset) {
    return *requests_.get(node.id, offset, [&] {
      agenda_.push_back({Task::kAdd, {&node, 0, offset, offset}});
      return arena_.make(Request{});
    });
  }

  // In order.
  Span<u32> ends_of(const Node& node, u32 offset) {
    return *ends_.get(node.id, offset, [&] {
      Vector<u32> ends;
      lattice_.run(node, offset, [&](const Lattice::Reached& reached) {
        if (lattice_.can_end(reached)) ends.push_back(reached.offset);
      });
      return arena_.make(arena_.copy(ends));
    });
  }

  Lattice& lattice_;
  const Vector<bool>& has_capture_;
  Arena arena_;
  Memo<const Entry, false> entries_;
  Memo<Request, false> requests_;
  Memo<Span<u32>, false> ends_;
  Vector<Task> agenda_;
};

}  // namespace

Vector<Capture> find_captures(Lattice& lattice) {
  const Program& program = lattice.parser.program;
  const Vector<bool> has_capture = nodes_with_captures(program);
  if (!has_capture[program.root->id]) return {};
  std::optional<Chart> chart(std::in_place, lattice, has_capture);
  const Entry* whole = chart->read(*program.root);
  if (!whole) {
    // The chart spells each node apart, which may take a token more than one that straddles its edge.
    lattice.parser.obeys_counts = false;
    whole = chart.emplace(lattice, has_capture).read(*program.root);
  }
  if (!whole) throw std::invalid_argument("a capture of this text begins or ends inside a token, so it cannot be told");

  Vector<Capture> captures;
  Set<std::string_view> names;
  for (Vector<const Entry*> pending = {whole}; !pending.empty();) {  // The last to end comes first.
    Fuel::spend(5);
    const Entry* entry = pending.back();
    pending.pop_back();
    if (!entry) continue;
    const bool is_capture = entry->node->kind == Node::kCaptured && entry->done;
    if (is_capture && names.insert(entry->node->words.texts[0]).second) {
      captures.push_back({entry->node->words.texts[0], entry->origin, entry->end});
    }
    pending.insert(pending.end(), {entry->before, entry->item});
  }
  std::reverse(captures.begin(), captures.end());
  return captures;
}

}  // namespace maskwright
