// A compiled grammar, and what has been worked out about it for the vocabularies that it has met.
#pragma once

#include <array>

#include "budget/costs.hpp"
#include "match/vocabulary.hpp"

namespace maskwright {

// A grammar for one vocabulary and one set of stop tokens. It depends on no cache.
// Lock: the PublishLock guards `costs_`. The rest is immutable.
class Tailored {
 public:
  Tailored(const std::shared_ptr<const Program>& original, const Vocabulary& vocabulary, Cache& cache,
           std::shared_ptr<const Stops> stops);

  // Throws a GrammarError if no reply can be made.
  void check() const;
  // Of all nodes if `whole`, and otherwise of the counted ones and their parts.
  std::shared_ptr<const Costs> costs(Store& store, Pricer& pricer, bool whole) const;

  const u64 vocabulary_id;
  const std::shared_ptr<const Stops> stops;
  std::shared_ptr<const Program> program;
  std::shared_ptr<const Program> program_for_texts;  // with the counted nodes that no known way fits
  bool may_name_stop = false;
  bool may_lack_byte = false;     // A request's own stop token is a byte that the grammar writes.
  bool needs_own_pricer = false;  // The stop tokens change what texts cost, so the cache's prices do not hold.

 private:
  mutable std::shared_ptr<const Costs> costs_[2];
};

// A pricer for a request whose stop tokens need one, so that they cost the shared cache nothing. Lock: its owner's.
struct OwnPricer {
  OwnPricer(Store& store, const Stops& stops) : pricer(store, stops, arena) {}

  SharedArena arena;
  Pricer pricer;
};

// Lock: the PublishLock guards `recent_`. The rest is immutable.
class Grammar {
 public:
  explicit Grammar(std::shared_ptr<const Source> source);

  std::shared_ptr<const Tailored> tailored(const Vocabulary& vocabulary, Cache& cache,
                                           const std::shared_ptr<const Stops>& stops) const;

  const std::shared_ptr<const Program> program;

 private:
  mutable std::array<std::shared_ptr<const Tailored>, 4> recent_;  // the newest first
};

}  // namespace maskwright
