// Which counts a token cannot see. Without them, all counts that are left of a long one share their token sets.
#include "base/workers.hpp"
#include "text/terms.hpp"

namespace maskwright {
namespace {

bool has_long_count(const Term* term) { return term->facts.has_long_least || term->facts.has_long_most; }

}  // namespace

Clamped Terms::clamp(const Term* term) {
  if (!has_long_count(term)) return {term, kInfinite};
  return *term->cache.clamped.get([&] { return arena_.make(deeper([&] { return compute_clamped(term); })); });
}

Clamped Terms::compute_clamped(const Term* term) {
  if (term->kind == Term::kMeet) return clamp_meet(term);
  u32 most = kInfinite;
  List parts;
  auto add = [&](const Term* part) {
    Fuel::spend(2);
    const Clamped clamped = clamp(part);
    parts.push_back(clamped.term);
    most = std::min(most, clamped.most);
  };
  if (term->kind == Term::kConcat) {
    const Term* rest = term;
    for (; rest->kind == Term::kConcat && has_long_count(rest); rest = rest->tail()) add(rest->head());
    add(rest);
    return {concat(parts), most};
  }
  for (const Term* part : term->parts) add(part);
  if (term->kind == Term::kUnion) return {either(std::move(parts)), most};
  assert(term->kind == Term::kRepeat);
  const u32 longest = alphabet_.longest_token;
  const u32 most_repeats = term->most() > longest ? kInfinite : term->most();
  return {repeat(parts[0], std::min(term->least(), longest + 1), most_repeats), most};
}

// Inside a meet, counts decide what is live. Only its greatest length may go, and only if any token leaves room for a
// match. Where the facts cannot show that, the walk of the tokens will.
Clamped Terms::clamp_meet(const Term* meet) {
  const u32 past_any_token = plus(std::max(alphabet_.longest_token, meet->least()), kShortLength);
  if (meet->most() == kInfinite || meet->most() <= past_any_token) return {meet, kInfinite};
  const Term* unbounded = without_most(meet);
  const bool always_has_room = meet->most() > plus(past_any_token, unbounded->facts.reach);
  return always_has_room ? clamp(unbounded) : Clamped{unbounded, meet->most()};
}

}  // namespace maskwright
