#include "match/captures.hpp"

namespace maskwright {
namespace {

template <class T>
struct List {
  T value;
  const List* next;
};

// A node that began at `origin`, with `done` of its items read up to `end`.
struct Entry {
  // How an entry came about: from the one before it, by one more item.
  struct Way {
    Entry* before;
    Entry* child;  // null if the item holds no capture
    u32 rank;      // of the item among the alternatives
  };

  const Node* node;
  u32 done, origin, end;
  const List<Way>* ways = nullptr;
  const Way* first_way = nullptr;  // It rests on earlier entries only.
  bool is_unfolded = false;
};

// A node at an offset: who waits for it there, and where it has been found to end.
struct Request {
  struct Waiter {
    Entry* entry;
    u32 rank;
  };
  struct Result {
    u32 end;
    Entry* entry;
  };

  const List<Waiter>* waiters = nullptr;
  const List<Result>* results = nullptr;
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

class Chart {
 public:
  Chart(Lattice& lattice, const Vector<bool>& has_capture)
      : lattice_(lattice), has_capture_(has_capture), entries_(arena_), requests_(arena_), ends_(arena_) {}

  // The whole text's entry, or null.
  Entry* read(const Node& root) {
    agenda_.resize(lattice_.text.size() + 1);
    const Request& whole = request(root, 0);
    for (Vector<Entry*>& entries : agenda_) {
      for (std::size_t i = 0; i < entries.size(); ++i) go_on(*entries[i]);
    }
    for (auto* result = whole.results; result; result = result->next) {
      if (result->value.end == lattice_.text.size()) return result->value.entry;
    }
    return nullptr;
  }

 private:
  template <class T>
  const T& push(const List<T>*& list, const T& value) {
    return (list = arena_.make(List<T>{value, list}))->value;
  }

  Entry& entry(const Node& node, u32 done, u32 origin, u32 end) {
    return *entries_.get(u64(node.id) << 32 | done, u64(origin) << 32 | end,
                         [&] { return agenda_[end].emplace_back(arena_.make(Entry{&node, done, origin, end})); });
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

  Request& request(const Node& node, u32 offset) {
    return *requests_.get(node.id, offset, [&] {
      Request* made = arena_.make(Request{});
      if (has_capture_[node.id]) {
        entry(node, 0, offset, offset);
      } else {
        for (const u32 end : ends_of(node, offset)) push(made->results, {end, nullptr});
      }
      return made;
    });
  }

  void go_on(Entry& entry) {
    Fuel::spend(10);
    const Node& node = *entry.node;
    if (node.kind == Node::kRepeat) {
      if (entry.done >= node.least) complete(entry);
      if (entry.done < node.most) expect(entry, *node.items[0], 0);
    } else if (entry.done == (node.kind == Node::kChoice ? 1 : node.items.size)) {
      complete(entry);
    } else if (node.kind == Node::kChoice) {
      for (u32 rank = 0; rank < node.items.size; ++rank) expect(entry, *node.items[rank], rank);
    } else {
      expect(entry, *node.items[entry.done], 0);
    }
  }

  void expect(Entry& entry, const Node& item, u32 rank) {
    Fuel::spend(5);
    if (!item.possible) return;
    Request& wanted = request(item, entry.end);
    const Request::Waiter& waiter = push(wanted.waiters, {&entry, rank});
    for (auto* result = wanted.results; result; result = result->next) advance(waiter, result->value);
  }

  void complete(Entry& entry) {
    if (entry.node->kind == Node::kCounted) {
      const Span<u32> ends = ends_of(*entry.node, entry.origin);
      if (!std::binary_search(ends.begin(), ends.end(), entry.end)) return;
    }
    Request& wanted = request(*entry.node, entry.origin);
    const Request::Result& result = push(wanted.results, {entry.end, &entry});
    for (auto* waiter = wanted.waiters; waiter; waiter = waiter->next) advance(waiter->value, result);
  }

  void advance(const Request::Waiter& waiter, const Request::Result& result) {
    Fuel::spend(5);
    Entry& before = *waiter.entry;
    const Node& node = *before.node;
    const bool is_repeat = node.kind == Node::kRepeat;
    if (is_repeat && result.end == before.end && before.done >= node.least) return;  // An empty round adds nothing.
    const bool counts = !is_repeat || node.most != kInfinite || before.done < node.least;
    Entry& after = entry(node, before.done + counts, before.origin, result.end);
    const Entry::Way& way = push(after.ways, {&before, result.entry, waiter.rank});
    if (!after.first_way) after.first_way = &way;
  }

  Lattice& lattice_;
  const Vector<bool>& has_capture_;
  Arena arena_;
  Memo<Entry, false> entries_;
  Memo<Request, false> requests_;
  Memo<Span<u32>, false> ends_;
  Vector<Vector<Entry*>> agenda_;  // by end
};

// Adds the entries of a complete entry's items, from left to right, each as long as it can be.
void add_greediest_items(Entry* goal, Vector<Entry*>& items) {
  struct Onward {
    const Entry::Way* way;
    Entry* after;
  };
  Map<const Entry*, Onward> best;
  Vector<Entry*> pending = {goal};
  Entry* start = goal;
  while (!pending.empty()) {
    Entry* after = pending.back();
    pending.pop_back();
    if (!after->ways) start = after;
    for (auto* way = after->ways; way; way = way->next) {
      Fuel::spend(8);
      const auto [known, is_new] = best.try_emplace(way->value.before, Onward{&way->value, after});
      Onward& onward = known->second;
      const bool is_better =
          after->end != onward.after->end ? after->end > onward.after->end : way->value.rank < onward.way->rank;
      if (is_better) onward = {&way->value, after};
      if (is_new) pending.push_back(way->value.before);
    }
  }
  for (Entry* at = start; at != goal; at = best[at].after) items.push_back(best[at].way->child);
}

void add_first_items(const Entry* goal, Vector<Entry*>& items) {
  const std::size_t begin = items.size();
  for (const Entry::Way* way = goal->first_way; way; way = way->before->first_way) items.push_back(way->child);
  std::reverse(items.begin() + begin, items.end());
}

}  // namespace

Vector<Capture> find_captures(Lattice& lattice) {
  const Program& program = lattice.parser.program;
  const Vector<bool> has_capture = nodes_with_captures(program);
  if (!has_capture[program.root->id]) return {};
  std::optional<Chart> chart(std::in_place, lattice, has_capture);
  Entry* whole = chart->read(*program.root);
  if (!whole) {
    // The chart spells each node apart, which may take a token more than one that straddles its edge.
    lattice.parser.obeys_counts = false;
    whole = chart.emplace(lattice, has_capture).read(*program.root);
  }
  if (!whole) throw std::invalid_argument("a capture of this text begins or ends inside a token, so it cannot be told");

  Vector<Capture> captures;
  Set<std::string_view> names;
  for (Vector<Entry*> pending = {whole}; !pending.empty();) {  // The last to end comes first.
    Fuel::spend(5);
    Entry* entry = pending.back();
    pending.pop_back();
    if (!entry) continue;
    if (entry->node->kind == Node::kCaptured && names.insert(entry->node->words.texts[0]).second) {
      captures.push_back({entry->node->words.texts[0], entry->origin, entry->end});
    }
    // A rule may derive itself. Its first way leads out of that circle.
    std::exchange(entry->is_unfolded, true) ? add_first_items(entry, pending) : add_greediest_items(entry, pending);
  }
  std::reverse(captures.begin(), captures.end());
  return captures;
}

}  // namespace maskwright
