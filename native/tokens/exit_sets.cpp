#include "tokens/exit_sets.hpp"

namespace maskwright {

const Exits* ExitSets::of(Vector<u32>& nodes) {
  sort_distinct(nodes);
  return of_ordered(nodes);
}

const Exits* ExitSets::narrowed(const Exits& exits, const ByteSet& bytes) {
  constexpr u32 kUsualNodes = 200;
  if (!exits.byte_set.meets(bytes)) return nullptr;
  if (exits.identity == &exits && bytes.covers(exits.byte_set)) return &exits;
  Vector<u32> nodes;
  nodes.reserve(std::min(exits.count, kUsualNodes));
  exits.each_among(bytes, [&](u8, u32 node) { nodes.push_back(node); });
  return of_ordered(nodes);
}

// By byte, and then by node.
void ExitSets::sort_distinct(Vector<u32>& nodes) const {
  constexpr std::size_t kFewNodes = 96;
  const u8* bytes = trie_.bytes.data();
  Fuel::spend(3 * nodes.size());
  if (nodes.size() <= kFewNodes) {
    std::sort(nodes.begin(), nodes.end(),
              [&](u32 a, u32 b) { return bytes[a] != bytes[b] ? bytes[a] < bytes[b] : a < b; });
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return;
  }
  Vector<u64> is_met(trie_.nodes.size() / 64 + 1);
  u32 starts[257] = {}, count = 0;
  for (const u32 node : nodes) {
    const bool is_new = !(is_met[node / 64] >> node % 64 & 1);
    is_met[node / 64] |= u64(1) << node % 64;
    starts[bytes[node] + 1] += is_new;
    count += is_new;
  }
  for (u32 byte = 0; byte < 256; ++byte) starts[byte + 1] += starts[byte];
  nodes.resize(count);
  for (u32 word = 0; word < is_met.size(); ++word) {
    for (u64 rest = is_met[word]; rest; rest &= rest - 1) {
      const u32 node = word * 64 + __builtin_ctzll(rest);
      nodes[starts[bytes[node]]++] = node;
    }
  }
}

const Exits* ExitSets::of_ordered(const Vector<u32>& nodes) {
  if (nodes.empty()) return nullptr;
  Fuel::spend(10 + nodes.size() / 2);
  u64 hash = 0;
  for (const u32 node : nodes) hash += mix(0, node);
  auto equal = [&](const Interned& other) {
    return are_equal(nodes, Span<const u32>{other.exits.nodes, other.exits.count});
  };
  auto make = [&] {
    const Span<u8> bytes = arena_.zeros<u8>(nodes.size());
    Interned* made = arena_.make(Interned{hash, {nullptr, bytes.data, arena_.copy(nodes).data, 0, bytes.size, {}}});
    made->exits.identity = &made->exits;
    for (u32 index = 0; index < bytes.size; ++index) made->exits.byte_set.add(bytes[index] = trie_.bytes[nodes[index]]);
    return made;
  };
  return &sets_.intern(hash, equal, make)->exits;
}

}  // namespace maskwright
