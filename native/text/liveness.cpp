// Whether a term that only a search can judge still matches something.
#include "base/workers.hpp"
#include "text/search.hpp"
#include "text/terms.hpp"

namespace maskwright {
namespace {

// Threads that search at once may find different matches, but never disagree on whether there is one.
void settle(const Term* term, u32 match_length) {
  u32 before = TermCache::kUnsearched;
  term->cache.match_length.compare_exchange_strong(before, match_length, std::memory_order_relaxed);
  assert(before == TermCache::kUnsearched || (before == kInfinite) == (match_length == kInfinite));
}

}  // namespace

const Term* Terms::without_most(const Term* meet) {
  const Term::Parts required = meet->required(), excluded = meet->excluded();
  return resolve(unresolved_meet({required.begin(), required.end()}, {excluded.begin(), excluded.end()}, meet->least(),
                                 kInfinite));
}

void Terms::resolve_by_unbounded(const Term* term) {
  if (!term->is_unsearched() || term->kind != Term::kMeet) return;
  if (term->most() <= kShortLength || term->most() == kInfinite) return;
  const u32 length = deeper([&] { return without_most(term); })->match_length();
  if (length == kInfinite || length <= term->most()) settle(term, length);
}

// Towards a term that is known to be live. The way there is live too; if there is none, all that was seen is dead.
void Terms::search(const Term* term) {
  resolve_by_unbounded(term);
  if (!term->is_unsearched()) return;
  Search search(term, "deciding whether a pattern can still match");
  while (search.advance()) {
    const Term* here = search.current().term;
    u32 nearest = here->match_length();
    if (nearest == TermCache::kUnsearched) {
      nearest = kInfinite;
      for (const auto [symbol_class, symbol] : samples(here)) {
        Fuel::spend(2);
        const Term* next = unresolved_derivative(here, symbol_class);
        resolve_by_unbounded(next);
        if (next->is_unsearched()) {
          search.offer(next, symbol);
        } else {
          nearest = std::min(nearest, plus(next->match_length(), 1));
        }
      }
    }
    if (nearest == kInfinite) continue;
    search.each_on_the_way_back([&](const Search::Visit& visit) {
      settle(visit.term, nearest);
      nearest = plus(nearest, 1);
    });
    return;
  }
  for (const Search::Visit& visit : search.visits()) settle(visit.term, kInfinite);
}

}  // namespace maskwright
