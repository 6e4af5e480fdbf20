// A best-first search among the derivatives of a term.
//
// Its order depends on structure alone. Counting the distance left twice finds a short match, if not the shortest,
// without a broad search. The distance adds up what each required part lacks, so that progress in any one shows.
#pragma once

#include <queue>

#include "text/term.hpp"

namespace maskwright {

// Throws once a search has taken more than Limits.search_states. `goal` says what it was for.
void check_search_states(u64 states, const char* goal);

// No lock: it has one owner.
class Search {
 public:
  struct Visit {
    const Term* term;
    u32 from;    // the index of the visit before
    u32 symbol;  // that led here
    u32 depth;
  };

  Search(const Term* start, const char* goal);

  // Moves on to the most promising visit. Returns false if none is left.
  bool advance();
  const Visit& current() const { return visits_[current_]; }
  // Adds a derivative of the current term, unless it has been seen. Of equals, the first one offered comes first.
  void offer(const Term* next, u32 symbol);

  // Calls `visit` from the current one back to the start.
  template <class Action>
  void each_on_the_way_back(Action visit) const {
    for (u32 at = current_; at; at = visits_[at].from) visit(visits_[at]);
    visit(visits_[0]);
  }
  const Vector<Visit>& visits() const { return visits_; }

 private:
  struct Pending {
    u64 estimate;
    u32 depth, index;

    // The queue takes the greatest first.
    bool operator<(const Pending& other) const {
      if (estimate != other.estimate) return estimate > other.estimate;
      return depth != other.depth ? depth < other.depth : index > other.index;
    }
  };

  const char* const goal_;
  Vector<Visit> visits_;
  Set<const Term*> seen_;
  std::priority_queue<Pending, Vector<Pending>> pending_;
  u32 current_ = 0;
  u64 expanded_ = 0;
};

}  // namespace maskwright
