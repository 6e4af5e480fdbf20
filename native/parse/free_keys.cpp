#include "parse/free_keys.hpp"

namespace maskwright {
namespace {

// Fewer are quicker apart: the parser must decide each token that leaves a joint key and reaches its value.
constexpr u32 kFewestToJoin = 3;
const JointKeys kNone;

bool may_start_with_anything(const Term* term, Terms& terms) {
  const Partition& partition = terms.partition(term);
  for (const char letter : {'e', 'q', 't'}) {
    if (terms.unresolved_derivative(term, partition.class_of(letter)) == terms.nothing()) return false;
  }
  return true;
}

}  // namespace

const State* free_key_start(Automaton& automaton, const Node& key, const Progress& progress) {
  const State* start = automaton.start(*key.pattern, key.escaped);
  if (!progress.has_floor() || start == automaton.dead()) return start;
  const Term* above = automaton.terms.above(start->term, read_symbols(bytes_of(progress.floor()), key.escaped));
  return automaton.state_of(automaton.terms.resolve(above), key.escaped);
}

// Follows the taken keys to where a key can end, or leave them.
bool search_free_key(Automaton& automaton, const State* start, const Taken& all, const Words& words) {
  Vector<std::pair<const State*, Taken>> pending = {{start, all}};
  while (!pending.empty()) {
    Fuel::spend(15);
    const State* state = pending.back().first;
    const Taken taken = pending.back().second;
    pending.pop_back();
    if (state->accepting && !taken.ends(words)) return true;
    ByteSet on_taken;
    taken.each_branch(words, [&](u8 byte, const Taken& rest) {
      on_taken.add(byte);
      const State* next = automaton.step(state, byte);
      if (next != automaton.dead()) pending.emplace_back(next, rest);
    });
    for (const u8 byte : kPlainestFirst) {
      if (!on_taken.has(byte) && automaton.step(state, byte) != automaton.dead()) return true;
    }
    Fuel::spend(30);
  }
  return false;
}

const JointKeys* JointKeys::of(const Members& members, Automaton& automaton, Arena& arena) {
  if (members.extras.size < kFewestToJoin || members.ascending) return &kNone;
  Vector<u32> extras;
  Vector<const Term*> keys;
  bool escaped = false;
  for (u32 index = 0; index < members.extras.size; ++index) {
    Fuel::spend(10);
    const Extra& extra = members.extras[index];
    // Extras that never run out are all allowed at the same times.
    if (extra.capacity != Extra::kPlenty || (!extras.empty() && extra.key->escaped != escaped)) continue;
    const Term* key = automaton.term_of(*extra.key->pattern);
    if (!may_start_with_anything(key, automaton.terms)) continue;
    escaped = extra.key->escaped;
    extras.push_back(index);
    keys.push_back(key);
  }
  const Term* joint = keys.size() < kFewestToJoin ? nullptr : automaton.terms.joint(keys);
  if (!joint) return &kNone;
  const State* start = automaton.state_of(automaton.terms.resolve(joint), escaped);
  return arena.make(JointKeys{start, arena.copy(extras), joint->table()});
}

}  // namespace maskwright
