#include "parse/program.hpp"

#include <numeric>

#include "parse/weights.hpp"

namespace maskwright {
namespace {

std::atomic<u64> program_count{0};

// With leaves that weigh 0 if they are nullable and 1 if not, one solution tells both what is possible and nullable.
class Emptiness final : public Weights {
 public:
  Emptiness(const Program& program, const Vector<u32>& nodes) : Weights(nodes), program_(program) {}

  u32 of_leaf(const Node& node) override { return !node.nullable; }
  u32 of_text(u32 text) override { return !program_.texts[text].empty(); }
  u32 of_free_key(const Node&, const Progress&, u64) override { return 1; }
  u32 of_counted(const Node& node) override { return node.most || !of(node.items[0]) ? of(node.items[0]) : kInfinite; }

 private:
  const Program& program_;
};

void prune_members(Node& node) {
  Members& members = *node.members;
  if (!members.separator->possible) node.most = std::min(node.most, 1u);
  if (!members.first->possible || !members.infix->possible) node.most = 0;
  for (u32 position = members.key_at.size; position-- > 0;) {
    const u32 key = members.key_at[position];
    const bool is_in_clause = members.seats.size && members.seats[key].clause != kInfinite;
    const bool possible = members.values[key]->possible || is_in_clause;
    if (!possible) clear_bit(members.possible_bits.data, key);
    members.possible_from[position] = members.possible_from[position + 1] + possible;
  }
  auto can_be_met = [](const Clause::Demand& demand) { return demand.value->possible || !demand.required; };
  for (Clause& clause : members.clauses) {
    for (u32 column = 0; column < clause.keys.size; ++column) {
      clause.possible = clause.select(clause.possible, column, can_be_met);
    }
  }
  for (Extra& extra : members.extras) {
    if (!extra.key->possible || !extra.value->possible) extra.capacity = 0;
  }
}

}  // namespace

// Reads the code: a count, and then a record for each node. Records take their patterns and texts in turn.
class Program::Loader {
 public:
  explicit Loader(Program& program)
      : program_(program), source_(*program.source), arena_(program.arena), reader_(source_.code) {}

  void load() {
    nodes_ = arena_.zeros<Node>(reader_.between(1, source_.code.size()));
    program_.nodes.reserve(nodes_.size);
    for (Node& node : nodes_) {
      node.id = u32(program_.nodes.size());
      program_.nodes.push_back(&node);
      read(node);
      Fuel::spend(5 + node.items.size);
    }
    const bool used_all = patterns_ == source_.patterns.size() && texts_ == source_.texts.size();
    require(reader_.done() && used_all, "malformed grammar code");
    for (const Node& node : nodes_) {
      for (const Extra& extra : node.members ? node.members->extras : Span<Extra>()) {
        const bool is_no_match = extra.key->kind == Node::kChoice && extra.key->items.empty();
        require(extra.key->kind == Node::kTerminal || is_no_match, "the key of an extra must be a terminal");
        require(!extra.required || !node.members->ascending, "ascending keys cannot be required");
      }
      for (const Node* spare : node.distinct ? node.distinct->spares : Span<const Node*>()) {
        require(spare->kind == Node::kWords, "spare items must be words");
      }
    }
    program_.root = &nodes_[0];
  }

 private:
  const Node* reference() { return &nodes_[reader_.below(nodes_.size)]; }

  void read(Node& node) {
    switch (node.kind = Node::Kind(reader_.below(Node::kCaptured + 1))) {
      case Node::kTerminal:
        node.escaped = reader_.flag();
        node.nullable = reader_.flag();
        require(patterns_ < source_.patterns.size(), "a terminal has no pattern");
        node.pattern = source_.patterns[patterns_++].get();
        program_.has_markers |= node.pattern->has_markers;
        break;
      case Node::kWords:
        read_words(node, reader_.below(source_.texts.size() + 1));
        break;
      case Node::kSequence:
      case Node::kChoice:
        node.items = arena_.zeros<const Node*>(reader_.size());
        for (const Node*& item : node.items) item = reference();
        break;
      case Node::kRepeat:
        node.items = {arena_.make(reference()), 1};
        node.least = reader_.least();
        node.most = reader_.most();
        break;
      case Node::kMembers:
        read_members(node);
        break;
      case Node::kTokens:
        read_tokens(node);
        break;
      case Node::kCounted:
        node.items = {arena_.make(reference()), 1};
        node.most = reader_.least();
        program_.has_counts = true;
        break;
      case Node::kCaptured:
        node.items = {arena_.make(reference()), 1};
        read_words(node, 1);
        break;
      case Node::kDistinct:
        read_distinct(node);
        break;
    }
  }

  // Returns, for each distinct text in sorted order, its place as given.
  Vector<u32> read_words(Node& node, u32 count) {
    require(count <= source_.texts.size() - texts_, "a node has too few texts");
    const std::string_view* given = source_.texts.data() + std::exchange(texts_, texts_ + count);
    Fuel::spend(20 * u64(count));
    Vector<u32> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](u32 a, u32 b) { return given[a] < given[b]; });
    auto are_same = [&](u32 a, u32 b) { return given[a] == given[b]; };
    order.erase(std::unique(order.begin(), order.end(), are_same), order.end());
    node.words = {arena_.zeros<std::string_view>(order.size()), u32(program_.texts.size()), 0};
    for (std::size_t i = 0; i < order.size(); ++i) {
      const std::string_view text = node.words.texts[i] = given[order[i]];
      program_.texts.push_back(text);
      node.words.longest = std::max(node.words.longest, u32(text.size()));
    }
    return order;
  }

  void read_tokens(Node& node) {
    const u32 negation = reader_.below(3);
    node.negated = negation > 0;
    node.spares_stops = negation > 1;
    read_words(node, reader_.below(source_.texts.size() + 1));
    node.ids = arena_.zeros<IdRange>(reader_.size());
    for (IdRange& range : node.ids) {
      range.begin = reader_.least();
      range.end = u32(reader_.between(range.begin, kHuge - 1)) + 1;
    }
    node.possible = node.negated || node.ids.size || node.words.texts.size;
    program_.has_tokens = true;
  }

  void read_distinct(Node& node) {
    const u32 values = reader_.size(), spares = reader_.size();
    node.least = reader_.least();
    node.most = reader_.most();
    require(values && node.least, "a distinct node must have an item");
    node.items = arena_.zeros<const Node*>(1 + std::size_t(values) + spares);
    for (const Node*& item : node.items) item = reference();
    node.distinct = arena_.make(Distinct{node.items[0], {node.items.data + 1, values}, node.items.from(1 + values)});
  }

  void read_members(Node& node) {
    Members& members = *(node.members = arena_.make(Members{}));
    const u32 keys = reader_.size(), required = reader_.size(), extras = reader_.size(), clauses = reader_.size();
    const u32 order = reader_.below(3);
    members.ordered = order > 0;
    members.ascending = order > 1;
    node.least = reader_.least();
    node.most = reader_.most();
    members.position_of = arena_.copy(read_words(node, keys));
    require(members.position_of.size == keys, "the keys of a members node must be distinct");
    members.key_at = arena_.zeros<u32>(keys);
    for (u32 key = 0; key < keys; ++key) members.key_at[members.position_of[key]] = key;

    Vector<const Node*> items;
    items.reserve(3 + std::size_t(keys) + 2 * std::size_t(extras));
    auto item = [&] { return items.emplace_back(reference()); };
    for (const Node** part : {&members.first, &members.separator, &members.infix}) *part = item();
    members.values = arena_.zeros<const Node*>(keys);
    for (const u32 key : members.key_at) members.values[key] = item();
    read_required(members, required);
    members.extras = arena_.zeros<Extra>(extras);
    for (Extra& extra : members.extras) {
      extra.key = item();
      extra.value = item();
      extra.capacity = reader_.least();
      extra.required = reader_.flag();
      if (extra.required) extra.capacity = std::min(extra.capacity, 1u);
    }
    if (clauses) {
      require(node.least <= 1 && node.most == kInfinite, "a members node with clauses cannot have counts");
      members.clauses = arena_.zeros<Clause>(clauses);
      members.seats = arena_.zeros<Members::Seat>(keys);
      for (u32 index = 0; index < clauses; ++index) read_clause(members, index, items);
    }
    node.items = arena_.copy(items);
    // Until `prune` knows better.
    members.possible_bits = arena_.zeros<u32>(words_for(keys));
    set_bits(members.possible_bits.data, 0, keys);
    members.possible_from = arena_.zeros<u32>(keys + 1);
  }

  void read_required(Members& members, u32 count) {
    members.required = arena_.zeros<u32>(count);
    members.required_bits = arena_.zeros<u32>(words_for(members.key_at.size));
    for (u32& key : members.required) {
      key = members.key_at[reader_.below(members.key_at.size)];
      require(!has_bit(members.required_bits.data, key), "a key is required twice");
      set_bit(members.required_bits.data, key);
    }
  }

  void read_clause(Members& members, u32 index, Vector<const Node*>& items) {
    Clause& clause = members.clauses[index];
    clause.cases = u32(reader_.between(1, 64));
    clause.possible = ~u64(0) >> (64 - clause.cases);
    clause.keys = arena_.zeros<u32>(reader_.size());
    for (u32 column = 0; column < clause.keys.size; ++column) {
      const u32 key = clause.keys[column] = members.key_at[reader_.below(members.key_at.size)];
      require(members.seats[key].clause == kInfinite && !has_bit(members.required_bits.data, key),
              "a key of a clause can be neither required nor in another clause");
      members.seats[key] = {index, column};
    }
    clause.demands = arena_.zeros<Clause::Demand>(std::size_t(clause.cases) * clause.keys.size);
    for (Clause::Demand& demand : clause.demands) {
      demand.value = items.emplace_back(reference());
      demand.required = reader_.flag();
    }
  }

  Program& program_;
  const Source& source_;
  Arena& arena_;
  Reader reader_;
  Span<Node> nodes_;
  std::size_t patterns_ = 0, texts_ = 0;  // taken so far
};

Program::Program(std::shared_ptr<const Source> given, const std::function<void(Program&)>& edit)
    : id(++program_count), source(std::move(given)) {
  Loader(*this).load();
  if (edit) edit(*this);
  index_parents();
  prune();
  auto is_list = [](const Node* node) { return node->members || node->distinct || node->kind == Node::kWords; };
  has_lists = std::any_of(nodes.begin(), nodes.end(), is_list);
}

Node& Program::add(Node::Kind kind, const Vector<const Node*>& items) {
  Node& node = *nodes.emplace_back(arena.make(Node{}));
  node.kind = kind;
  node.id = u32(nodes.size() - 1);
  node.items = arena.copy(items);
  return node;
}

void Program::index_parents() {
  parent_starts_.resize(nodes.size() + 1);
  for (const Node* node : nodes) {
    for (const Node* item : node->items) ++parent_starts_[item->id];
  }
  std::partial_sum(parent_starts_.begin(), parent_starts_.end(), parent_starts_.begin());
  parents_.resize(parent_starts_.back());
  for (const Node* node : nodes) {
    for (const Node* item : node->items) parents_[--parent_starts_[item->id]] = node->id;
  }
  for (Node* node : nodes) {
    if (node == root || parents(*node).size != 1) continue;
    const Node& parent = *nodes[parents(*node)[0]];
    node->has_one_way_in = parent.kind == Node::kChoice || (parent.kind == Node::kSequence && parent.items[0] == node);
  }
}

void Program::prune() {
  Vector<u32> weights;
  Emptiness emptiness(*this, weights);
  solve(*this, Vector<bool>(nodes.size(), true), emptiness, weights);
  for (Node* node : nodes) {
    node->possible = weights[node->id] != kInfinite;
    node->nullable = weights[node->id] == 0;
  }
  for (Node* node : nodes) {
    if (node->kind == Node::kRepeat && node->items[0]->nullable) node->least = 0;
    if (node->kind == Node::kMembers) prune_members(*node);
  }
}

}  // namespace maskwright
