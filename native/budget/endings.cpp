#include "budget/endings.hpp"

#include "base/workers.hpp"
#include "text/search.hpp"

namespace maskwright {
namespace {

// No token straddles a checkpoint or a block, so their lengths have many divisors. A search costs more than a copy.
constexpr u32 kSearchedLeg = 48, kCopiedLeg = 240, kBlock = 120;
constexpr u64 kPartialKey = 2;
const Ending kEnded;

// The next multiple of `leg` below the distance.
u32 checkpoint(u32 distance, u32 leg) { return (distance - 1) / leg * leg; }

// One that is a token, if there is one.
u32 plainest_symbol(Span<const u32> ranges, const ByteSet& tokens) {
  for (const u8 byte : kPlainestFirst) {
    for (u32 i = 0; byte < 0x80 && tokens.has(byte) && i < ranges.size && ranges[i] <= byte; i += 2) {
      if (byte <= ranges[i + 1]) return byte;
    }
  }
  return ranges[0];
}

}  // namespace

void Ending::append_to(Bytes& bytes) const {
  Vector<std::pair<const Ending*, u32>> pending = {{this, 1}};  // each so many times
  while (!pending.empty()) {
    Fuel::spend(3);
    const Ending* ending = pending.back().first;
    if (--pending.back().second == 0) pending.pop_back();
    bytes += ending->text;
    if (ending->first) pending.insert(pending.end(), {{ending->rest, 1}, {ending->first, ending->repeats}});
  }
}

Ending* Endings::of_text(std::string_view text, u32 length) {
  Fuel::spend(10);
  return arena_.make(Ending{speller_.cost(text), length, arena_.copy_text(text)});
}

const Ending* Endings::chain(const Ending* first, u32 repeats, const Ending* rest) {
  if (!first->length) return rest;
  const u32 cost = plus(times(first->cost, repeats), rest->cost);
  const u32 length = plus(times(first->length, repeats), rest->length);
  return arena_.make(Ending{cost, length, {}, first, repeats, rest, rest->outcome});
}

// Endings in a row. Short ones become one text, so that tokens may straddle them.
class Endings::Builder {
 public:
  explicit Builder(Endings& endings) : endings_(endings) {}

  void add(const Ending& ending) {
    if (ending.first) {
      done_ = endings_.chain(finish(), 1, &ending);
    } else {
      add(ending.text, ending.length);
    }
  }
  void add(std::string_view text, u32 length) {
    text_ += text;
    length_ += length;
  }

  const Ending* finish(u64 outcome = 0) {
    if (text_.empty()) return done_;
    Ending* last = endings_.of_text(text_, std::exchange(length_, 0));
    last->outcome = outcome;
    text_.clear();
    return endings_.chain(done_, 1, last);
  }

 private:
  Endings& endings_;
  const Ending* done_ = &kEnded;
  Bytes text_;
  u32 length_ = 0;
};

const Ending& Endings::of(const State* state) {
  assert(state != automaton_.dead());
  if (!state->partial) return of(state->term, state->escaped);
  return *known_.get(address(state), kPartialKey, [&] { return of_partial(state); });
}

const Ending& Endings::of(const Term* term, bool escaped) {
  Fuel::spend(2);
  if (term->facts.nullable && term->kind != Term::kJoint) return kEnded;
  const Ending* rest = known_.known(address(term), escaped);
  Vector<std::pair<const Term*, const Ending*>> legs;
  while (!rest) {
    const Leg leg = deeper([&] { return first_leg(term, escaped); });
    if (!leg.then) {
      rest = known_.publish(address(term), escaped, leg.ending);
      break;
    }
    legs.emplace_back(term, leg.ending);
    term = leg.then;
    rest = known_.known(address(term), escaped);
  }
  for (auto leg = legs.rbegin(); leg != legs.rend(); ++leg) {
    rest = known_.publish(address(leg->first), escaped, chain(leg->second, 1, rest));
  }
  return *rest;
}

Endings::Leg Endings::first_leg(const Term* term, bool escaped) {
  if (term->facts.nullable) {
    Ending* ended = of_text({}, 0);
    ended->outcome = outcome_of(*term);
    return {ended};
  }
  switch (term->kind) {
    case Term::kChars: {
      Bytes text;
      append_symbol(text, plainest_symbol(term->numbers, speller_.single_bytes), escaped);
      return {of_text(text, 1)};
    }
    case Term::kNumeral: {
      const Bytes text = Decimal(term->table()).completion(Decimal::Prefix::of(term->numbers));
      assert(text.size() == term->facts.shortest);
      return {of_text(text, u32(text.size()))};
    }
    case Term::kConcat:
      return through_concat(term, escaped);
    case Term::kUnion:
      return {of_union(term, escaped)};
    case Term::kRepeat:
      return {of_repeat(term, escaped)};
    default:
      break;
  }
  // So a greatest length that leaves room changes no cost.
  const bool has_most = term->kind == Term::kMeet && term->most() != kInfinite;
  if (has_most && (term->facts.plain || term->most() > Terms::kShortLength)) {
    const Ending& unbounded = of(terms_.without_most(term), escaped);
    if (unbounded.length <= term->most()) return {&unbounded};
  }
  return search(term, escaped);
}

Endings::Leg Endings::through_concat(const Term* term, bool escaped) {
  const u32 goal = checkpoint(term->facts.lower, kCopiedLeg);
  Builder builder(*this);
  for (; term->kind == Term::kConcat; term = term->tail()) {
    if (goal && term->facts.lower <= goal) return {builder.finish(), term};
    builder.add(of(term->head(), escaped));
  }
  builder.add(of(term, escaped));
  return {builder.finish()};
}

const Ending* Endings::of_union(const Term* term, bool escaped) {
  Fuel::spend(term->parts.size);
  const Ending* best = nullptr;
  u32 shortest = term->facts.shortest;
  for (const Term* part : term->parts) {
    if ((part->facts.plain ? part->facts.shortest : part->facts.lower) > shortest) continue;
    const Ending& ending = of(part, escaped);
    if (!best || std::pair(ending.length, ending.cost) < std::pair(best->length, best->cost)) best = &ending;
    shortest = std::min(shortest, ending.length);
  }
  assert(best);
  return best;
}

const Ending* Endings::of_repeat(const Term* term, bool escaped) {
  const Ending& part = of(term->head(), escaped);
  if (part.first || part.length > kBlock) return chain(&part, term->least(), &kEnded);
  auto copies = [&](u32 count) {
    Builder builder(*this);
    for (u32 i = 0; i < count; ++i) builder.add(part);
    return builder.finish();
  };
  const u32 per_block = kBlock / part.length, blocks = term->least() / per_block;
  if (blocks < 2) return copies(term->least());
  return chain(copies(per_block), blocks, copies(term->least() % per_block));
}

// To the next checkpoint, or to a term that needs no search. Terms are resolved before they count, so it makes no
// difference which of them were known to be dead.
Endings::Leg Endings::search(const Term* start, bool escaped) {
  const u32 goal = checkpoint(start->facts.lower, kSearchedLeg);
  for (Search search(start, "finding a way to end a pattern"); search.advance();) {
    const Term* term = terms_.resolve(search.current().term);
    if (term == terms_.nothing()) continue;
    const bool needs_search = term->kind == Term::kMeet || term->kind == Term::kJoint;
    if (term->facts.lower > goal && needs_search) {
      for (const auto [symbol_class, symbol] : terms_.samples(term)) {
        const Term* next = terms_.unresolved_derivative(term, symbol_class);
        if (next != terms_.nothing()) search.offer(next, symbol);
      }
      continue;
    }
    Vector<u32> symbols;
    search.each_on_the_way_back([&](const Search::Visit& visit) { symbols.push_back(visit.symbol); });
    symbols.pop_back();  // No symbol leads to the start.
    Bytes text;
    for (auto symbol = symbols.rbegin(); symbol != symbols.rend(); ++symbol) append_symbol(text, *symbol, escaped);
    Builder builder(*this);
    builder.add(text, u32(symbols.size()));
    if (goal && term->facts.lower <= goal) return {builder.finish(), term};
    if (!needs_search) builder.add(of(term, escaped));
    return {builder.finish(outcome_of(*term))};
  }
  throw std::logic_error("a live term has no match");
}

const Ending* Endings::of_partial(const State* state) {
  const Ending* best = nullptr;
  for (u32 slot = 1; slot < state->decoder->moves.size; ++slot) {
    const State* next = automaton_.follow(state, slot);
    if (next == automaton_.dead()) continue;
    const char byte = char(state->decoder->moves[slot].byte);
    const Ending& rest = of(next);
    Builder builder(*this);
    builder.add({&byte, 1}, !next->partial);
    builder.add(rest);
    const Ending* ending = builder.finish(rest.outcome);
    if (!best || ending->cost < best->cost) best = ending;
  }
  assert(best);
  return best;
}

}  // namespace maskwright
