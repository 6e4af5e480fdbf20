// The part of `Progress` that follows clauses.
//
// No key is in two clauses, and a node with clauses has no counts to speak of. So each clause can be followed alone:
// the reply can be finished as long as each has a case left. Spelled out, n clauses would be 2^n objects.
#include "parse/members.hpp"

namespace maskwright {
namespace {

bool is_optional(const Clause::Demand& demand) { return !demand.required; }
bool is_possible(const Clause::Demand& demand) { return demand.value->possible; }

}  // namespace

// Drops the cases that require the key. Returns whether its clause has one left.
bool Progress::skip(u32 key, Vector<u64>& left) const {
  const auto [index, column] = members().seats[key];
  return index == kInfinite || (left[index] = members().clauses[index].select(left[index], column, is_optional));
}

// The cases that are left if this key comes next.
Vector<u64> Progress::cases_before(u32 key) const {
  const Members& all = members();
  Fuel::spend(all.clauses.size + all.key_at.size / 4);
  Vector<u64> left;
  for (u32 index = 0; index < all.clauses.size; ++index) left.push_back(cases(index));
  for (u32 position = position_; all.ordered && position < all.position_of[key]; ++position) {
    skip(all.key_at[position], left);
  }
  return left;
}

bool Progress::clauses_hold() const {
  for (u32 index = 0; index < members().clauses.size; ++index) {
    const Clause& clause = members().clauses[index];
    Fuel::spend(1 + clause.keys.size / 2);
    u64 holding = cases(index);
    for (u32 column = 0; column < clause.keys.size; ++column) {
      if (is_open(clause.keys[column])) holding = clause.select(holding, column, is_optional);
    }
    if (!holding) return false;
  }
  return true;
}

void Progress::forbid_by_clauses(Span<u32> allowed) const {
  const Members& all = members();
  Vector<u64> left = cases_before(all.key_at[position_]);
  bool in_reach = true;
  for (u32 position = position_; position < all.key_at.size; ++position) {
    const u32 key = all.key_at[position];
    const auto [index, column] = all.seats[key];
    if (!in_reach || (index != kInfinite && !all.clauses[index].select(left[index], column, is_possible))) {
      clear_bit(allowed.data, key);
    }
    in_reach = in_reach && (!all.ordered || skip(key, left));
  }
}

Vector<const Node*> Progress::values(u32 key) const {
  if (!is_in_clause(key)) return {members().values[key]};
  const auto [index, column] = members().seats[key];
  const Clause& clause = members().clauses[index];
  const u64 left = clause.select(cases_before(key)[index], column, is_possible);
  Vector<const Node*> found;
  for (u32 which = 0; which < clause.cases; ++which) {
    const Node* value = clause.demand(which, column).value;
    if (left >> which & 1 && !std::count(found.begin(), found.end(), value)) found.push_back(value);
  }
  return found;
}

}  // namespace maskwright
