#include "parse/joint_keys.hpp"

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

const JointKeys* JointKeys::of(const Members& members, Automaton& automaton, Arena& arena) {
  if (members.extras.size < kFewestToJoin) return &kNone;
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
  const Term* cases = keys.size() < kFewestToJoin ? nullptr : automaton.terms.cases(keys);
  if (!cases) return &kNone;
  const State* start = automaton.state_of(automaton.terms.resolve(cases), escaped);
  return arena.make(JointKeys{start, arena.copy(extras), cases->table()});
}

}  // namespace maskwright
