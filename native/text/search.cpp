#include "text/search.hpp"

namespace maskwright {
namespace {

u32 own_distance(const Term* term) { return term->facts.plain ? term->facts.shortest : term->facts.lower; }

u64 distance(const Term* term) {
  if (term->facts.nullable) return 0;
  if (term->kind == Term::kMeet) {
    u64 sum = term->least();
    for (const Term* part : term->required()) sum += own_distance(part);
    return std::max<u64>(sum, 1);
  }
  if (term->kind != Term::kJoint) return own_distance(term);
  u32 nearest = kHuge;
  for (const Term* atom : term->atoms()) {
    if (!atom->facts.nullable) nearest = std::min(nearest, own_distance(atom));
  }
  return nearest;
}

}  // namespace

void check_search_states(u64 states, const char* goal) {
  const u64 most = Fuel::limits().search_states;
  if (states <= most) return;
  throw LimitError("search_states", std::string(goal) +
                                        " takes more than Limits.search_states=" + std::to_string(most) +
                                        " states; simplify its lookaheads, lengths or negations");
}

Search::Search(const Term* start, const char* goal) : goal_(goal), visits_{{start, 0, 0, 0}}, seen_{start} {
  Fuel::spend(20);
  pending_.push({0, 0, 0});
}

bool Search::advance() {
  if (pending_.empty()) return false;
  Fuel::spend(10);
  check_search_states(expanded_++, goal_);
  current_ = pending_.top().index;
  pending_.pop();
  return true;
}

void Search::offer(const Term* next, u32 symbol) {
  Fuel::spend(4);
  if (!seen_.insert(next).second) return;
  Fuel::spend(6 + next->parts.size / 2);
  const u32 depth = current().depth + 1;
  pending_.push({depth + 2 * distance(next), depth, u32(visits_.size())});
  visits_.push_back({next, current_, symbol, depth});
}

}  // namespace maskwright
