#include "parse/program.hpp"

#include <numeric>

#include "parse/members.hpp"

namespace maskwright {

Range Words::narrow(Range range, u8 byte) const {
  if (range.end - range.begin == 1) {
    const bool goes_on = !ends(range) && u8(texts[range.begin][range.depth]) == byte;
    return {range.begin, range.begin + goes_on, range.depth + 1};
  }
  const std::string_view *begin = texts.data + range.begin + ends(range), *end = texts.data + range.end;
  begin = std::partition_point(begin, end, [&](std::string_view text) { return u8(text[range.depth]) < byte; });
  end = std::partition_point(begin, end, [&](std::string_view text) { return u8(text[range.depth]) == byte; });
  return {u32(begin - texts.data), u32(end - texts.data), range.depth + 1};
}

Program::Program(std::vector<std::int64_t> given_code, std::vector<std::shared_ptr<const Pattern>> given_patterns,
                 const std::vector<std::string_view>& strings, u32 threads, u32 search_states)
    : code(std::move(given_code)), patterns(std::move(given_patterns)), threads(threads), search_states(search_states) {
  given_texts.reserve(strings.size());
  for (std::string_view text : strings) {
    require(text.size() < kHuge, "a grammar's text is too long");
    given_texts.emplace_back(arena_.copy(text.data(), text.size()).data, text.size());
  }
  Cursor cursor{Reader(code)};
  nodes.resize(cursor.reader.between(1, code.size()));
  for (u32 id = 0; id < nodes.size(); ++id) {
    nodes[id].id = id;
    read(cursor, nodes[id]);
  }
  require(cursor.reader.done(), "malformed grammar code");

  parent_starts_.resize(nodes.size() + 1);
  for (const Node& node : nodes) {
    for (const Node* item : node.items) ++parent_starts_[item->id];
    for (const Extra& extra : node.members ? node.members->extras : Span<Extra>()) {
      require(extra.key->kind == Node::kTerminal || (extra.key->kind == Node::kChoice && !extra.key->items.size),
              "the key of an extra must be a terminal");
    }
  }
  std::partial_sum(parent_starts_.begin(), parent_starts_.end(), parent_starts_.begin());
  parents_.resize(parent_starts_.back());
  for (const Node& node : nodes) {
    for (const Node* item : node.items) parents_[--parent_starts_[item->id]] = node.id;
  }
  prune();
}

const Node* Program::reference(Cursor& cursor) { return &nodes[cursor.reader.below(nodes.size())]; }

void Program::read(Cursor& cursor, Node& node) {
  Reader& reader = cursor.reader;
  switch (node.kind = Node::Kind(reader.below(Node::kMembers + 1))) {
    case Node::kTerminal:
      node.escaped = reader.flag(), node.nullable = reader.flag();
      require(cursor.patterns < patterns.size(), "a terminal has no pattern");
      node.pattern = patterns[cursor.patterns++].get();
      break;
    case Node::kWords:
      read_words(cursor, node, reader.below(given_texts.size() + 1));
      break;
    case Node::kSequence:
    case Node::kChoice:
      node.items = arena_.zeros<const Node*>(reader.size());
      for (const Node*& item : node.items) item = reference(cursor);
      break;
    case Node::kRepeat:
      node.items = {arena_.make(reference(cursor)), 1};
      node.least = reader.least(), node.most = reader.most();
      break;
    case Node::kMembers:
      read_members(cursor, node);
      break;
  }
}

// Returns, for each distinct text in sorted order, its place as given.
std::vector<u32> Program::read_words(Cursor& cursor, Node& node, u32 count) {
  require(count <= given_texts.size() - cursor.texts, "a node has too few texts");
  const std::string_view* given = given_texts.data() + std::exchange(cursor.texts, cursor.texts + count);
  std::vector<u32> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](u32 a, u32 b) { return given[a] < given[b]; });
  order.erase(std::unique(order.begin(), order.end(), [&](u32 a, u32 b) { return given[a] == given[b]; }), order.end());
  node.words = {arena_.zeros<std::string_view>(order.size()), u32(texts.size()), 0};
  for (std::size_t i = 0; i < order.size(); ++i) {
    texts.push_back(node.words.texts[i] = given[order[i]]);
    node.words.longest = std::max(node.words.longest, u32(texts.back().size()));
  }
  return order;
}

void Program::read_members(Cursor& cursor, Node& node) {
  Reader& reader = cursor.reader;
  Members& members = *(node.members = arena_.make(Members{}));
  const u32 keys = reader.size(), required = reader.size(), extras = reader.size(), clauses = reader.size();
  members.ordered = reader.flag();
  node.least = reader.least(), node.most = reader.most();
  members.position_of = arena_.copy(read_words(cursor, node, keys));
  require(members.position_of.size == keys, "the keys of a members node must be distinct");
  members.key_at = arena_.zeros<u32>(keys);
  for (u32 key = 0; key < keys; ++key) members.key_at[members.position_of[key]] = key;

  node.items = arena_.zeros<const Node*>(3 + std::size_t(keys) + 2 * std::size_t(extras));
  const Node** item = node.items.data;
  for (const Node** part : {&members.first, &members.separator, &members.infix}) *part = *item++ = reference(cursor);
  members.values = {item, keys};
  for (u32 key : members.key_at) members.values[key] = reference(cursor);
  item += keys;
  members.required = arena_.zeros<u32>(required);
  members.required_bits = arena_.zeros<u32>((keys + 31) / 32);
  for (u32& key : members.required) {
    key = members.key_at[reader.below(keys)];
    require(!has_bit(members.required_bits.data, key), "a key is required twice");
    set_bit(members.required_bits.data, key);
  }
  members.extras = arena_.zeros<Extra>(extras);
  for (Extra& extra : members.extras) {
    extra.key = *item++ = reference(cursor);
    extra.value = *item++ = reference(cursor);
    extra.capacity = reader.least(), extra.required = reader.flag();
    if (extra.required) extra.capacity = std::min(extra.capacity, 1u);
  }
  if (clauses) {
    require(node.least <= 1 && node.most == kInfinite, "a members node with clauses cannot have counts");
    std::vector<const Node*> items(node.items.begin(), node.items.end());
    members.clauses = arena_.zeros<Clause>(clauses), members.seats = arena_.zeros<Members::Seat>(keys);
    for (u32 index = 0; index < clauses; ++index) read_clause(cursor, members, index, items);
    node.items = arena_.copy(items);
  }
  // Until `prune` knows better.
  members.possible_bits = arena_.zeros<u32>((keys + 31) / 32);
  for (u32 key = 0; key < keys; ++key) set_bit(members.possible_bits.data, key);
  members.possible_from = arena_.zeros<u32>(keys + 1);
}

void Program::read_clause(Cursor& cursor, Members& members, u32 index, std::vector<const Node*>& items) {
  Reader& reader = cursor.reader;
  Clause& clause = members.clauses[index];
  clause.cases = u32(reader.between(1, 64));
  clause.possible = ~u64(0) >> (64 - clause.cases);
  clause.keys = arena_.zeros<u32>(reader.below(members.key_at.size + 1));
  for (u32 column = 0; column < clause.keys.size; ++column) {
    const u32 key = clause.keys[column] = members.key_at[reader.below(members.key_at.size)];
    require(members.seats[key].clause == kInfinite && !has_bit(members.required_bits.data, key),
            "a key of a clause can be neither required nor in another clause");
    members.seats[key] = {index, column};
  }
  clause.demands = arena_.zeros<Clause::Demand>(std::size_t(clause.cases) * clause.keys.size);
  for (Clause::Demand& demand : clause.demands) {
    items.push_back(demand.value = reference(cursor));
    demand.required = reader.flag();
  }
}

void Program::solve(const Prices& prices, std::vector<u32>& costs) const {
  auto evaluate = [&](const Node& node) {
    u32 cost = node.kind == Node::kSequence ? 0 : kInfinite;
    switch (node.kind) {
      case Node::kTerminal:
        return prices.terminal(node);
      case Node::kWords:
        for (u32 i = 0; i < node.words.texts.size; ++i) cost = std::min(cost, prices.text(node.words.first + i));
        return cost;
      case Node::kSequence:
        for (const Node* item : node.items) cost = plus(cost, costs[item->id]);
        return cost;
      case Node::kChoice:
        for (const Node* item : node.items) cost = std::min(cost, costs[item->id]);
        return cost;
      case Node::kRepeat:
        return node.most < node.least ? kInfinite : times(costs[node.items[0]->id], node.least);
      default:
        return Progress(node).cost_to_close(prices, false);
    }
  };
  costs.assign(nodes.size(), kInfinite);
  std::vector<u32> pending(nodes.size()), later;
  std::iota(pending.rbegin(), pending.rend(), 0);  // parts mostly come after the nodes that hold them
  std::vector<bool> is_pending(nodes.size(), true);
  for (; !pending.empty(); pending.swap(later), later.clear()) {
    for (u32 id : pending) {
      is_pending[id] = false;
      const u32 cost = nodes[id].possible ? evaluate(nodes[id]) : kInfinite;
      if (cost >= costs[id]) continue;
      costs[id] = cost;
      for (u32 at = parent_starts_[id]; at < parent_starts_[id + 1]; ++at) {
        if (!is_pending[parents_[at]]) is_pending[parents_[at]] = true, later.push_back(parents_[at]);
      }
    }
  }
}

// With leaves that cost 0 if they are nullable and 1 if not, one solution tells both what is possible and nullable.
void Program::prune() {
  std::vector<u32> costs;
  solve({[](const Node& node) { return u32(!node.nullable); },
         [&](const Node& node, u64) { return node.kind == Node::kTerminal ? 1 : kInfinite; },
         [&](u32 text) { return u32(!texts[text].empty()); }, costs},
        costs);
  for (Node& node : nodes) node.possible = costs[node.id] != kInfinite, node.nullable = costs[node.id] == 0;
  for (Node& node : nodes) {
    if (node.kind == Node::kRepeat && node.items[0]->nullable) node.least = 0;
    if (node.kind != Node::kMembers) continue;
    Members& members = *node.members;
    if (!members.separator->possible) node.most = std::min(node.most, 1u);
    if (!members.first->possible || !members.infix->possible) node.most = 0;
    for (u32 position = members.key_at.size; position-- > 0;) {
      const u32 key = members.key_at[position];
      const bool possible =
          members.values[key]->possible || (members.seats.size && members.seats[key].clause != kInfinite);
      if (!possible) clear_bit(members.possible_bits.data, key);
      members.possible_from[position] = members.possible_from[position + 1] + possible;
    }
    for (Clause& clause : members.clauses) {
      for (u32 column = 0; column < clause.keys.size; ++column) {
        clause.possible = clause.select(clause.possible, column, [](const Clause::Demand& demand) {
          return demand.value->possible || !demand.required;
        });
      }
    }
    for (Extra& extra : members.extras) {
      if (!extra.key->possible || !extra.value->possible) extra.capacity = 0;
    }
  }
}

}  // namespace maskwright
