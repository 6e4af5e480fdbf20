#include "text/automaton.hpp"

#include <unordered_set>

namespace maskwright {
namespace {

constexpr u32 kBytesPerSymbol = 8;      // more than any spelling has
constexpr u32 kLongestEnding = 50'000;  // symbols; a longer ending is priced by its distance and not spelled out

}  // namespace

State* Automaton::make(Term* term, const Decoder* decoder, bool escaped) {
  terms.check_growth();
  State* state = arena_.zeros<State>(1).data;
  state->term = term, state->decoder = decoder, state->slots = decoder->slots, state->escaped = escaped;
  state->targets = arena_.zeros<std::atomic<State*>>(decoder->steps.size).data;
  state->targets[0].store(&dead_, std::memory_order_relaxed);
  return state;
}

State* Automaton::state_of(Term* term, bool escaped) {
  if (term == terms.nothing()) return &dead_;
  if (term->states[escaped]) return term->states[escaped];
  State* state = make(term, decoders_.of(*terms.partition(term), escaped), escaped);
  state->accepting = term->nullable, state->final = term == terms.empty();
  state->safe = escaped ? term->safe & ~escaped_groups() : term->safe, state->safe_length = term->safe_length;
  state->endless = (term->plain && term->upper == kInfinite) || state->has_plenty_after(0);
  return term->states[escaped] = state;
}

State* Automaton::compute(State* state, u32 slot) {
  const Decoder::Step& step = state->decoder->steps[slot];
  auto is_live = [&](u32 symbol_class) { return terms.derive(state->term, symbol_class) != terms.nothing(); };
  State* target = &dead_;
  if (!step.more) {
    target = state_of(terms.derive(state->term, step.symbol_class), state->escaped);
  } else if (std::any_of(step.more->classes.begin(), step.more->classes.end(), is_live)) {
    target = make(state->term, step.more, state->escaped);
    target->partial = true;
  }
  state->targets[slot].store(target, std::memory_order_release);
  return target;
}

const ByteSet& Automaton::first(State* state) {
  if (const ByteSet* known = state->first.load(std::memory_order_relaxed)) return *known;
  ByteSet bytes;
  for (u32 byte = 0; byte < 256; ++byte) {
    if (step(state, byte) != &dead_) bytes.add(byte);
  }
  state->first.store(arena_.make(bytes), std::memory_order_release);
  return *state->first.load(std::memory_order_relaxed);
}

State* Automaton::clamp(State* state) {
  Term* term = terms.clamp(state->term);
  State* twin = state;
  if (term != state->term && !state->partial) {
    twin = state_of(term, state->escaped);
  } else if (term != state->term && terms.partition(term) == terms.partition(state->term)) {
    // The same place in a symbol, reached from the clamped term.
    std::vector<State*> pending = {state_of(term, state->escaped)};
    for (std::size_t i = 0; i < pending.size() && twin == state; ++i) {
      for (u32 slot = 1; slot < pending[i]->decoder->steps.size; ++slot) {
        if (!pending[i]->decoder->steps[slot].more || follow(pending[i], slot) == &dead_) continue;
        pending.push_back(follow(pending[i], slot));
        if (pending.back()->decoder == state->decoder) twin = pending.back();
      }
    }
  }
  state->clamped.store(twin, std::memory_order_release);
  return twin;
}

Groups Automaton::loops(State* state) {
  if (state->loops != kNotText) return state->loops;
  if (state->partial) return state->loops = 0;
  const Partition& partition = *terms.partition(state->term);
  std::vector<u32> ranges;
  for (u32 i = 0; i < partition.starts.size; ++i) {
    if (terms.derive(state->term, partition.classes[i]) != state->term) continue;
    if (ranges.empty() || ranges.back() + 1 != partition.starts[i]) ranges.insert(ranges.end(), 2, partition.starts[i]);
    ranges.back() = i + 1 < partition.starts.size ? partition.starts[i + 1] - 1 : kHuge;
  }
  return state->loops = groups_within(ranges.data(), ranges.size()) & ~(state->escaped ? escaped_groups() : 0);
}

// How far an accepting state is, in a measure that counts the bytes inside a symbol too.
u32 Automaton::distance(State* state) {
  if (state == &dead_) return kInfinite;
  if (!state->partial) return times(state->term->shortest, kBytesPerSymbol);
  u32 least = kInfinite;
  for (u32 slot = 1; slot < state->decoder->steps.size; ++slot) least = std::min(least, distance(follow(state, slot)));
  return plus(least, 1);
}

// Each state has one chosen ending, whose tail is the next state's ending. The cost is its fewest tokens.
u32 Automaton::cost(State* state) {
  if (state == &dead_) return kInfinite;
  if (const u32 known = state->cost.load(std::memory_order_relaxed)) return known - 1;
  if (distance(state) > kLongestEnding * kBytesPerSymbol) {
    state->cost.store(distance(state) + 1, std::memory_order_release);
    return distance(state);
  }
  std::vector<State*> path = {state};
  std::string ending;
  // Without searched meets the distance falls at each step. With them it is only a guide, and the walk may back up.
  std::unordered_set<State*> visited = {state, &dead_};
  // A token reaches at most this far past a state whose cost is not known yet.
  for (u32 known = 0; !path.back()->accepting && known <= trie_.longest;) {
    if (visited.size() > kLongestEnding * kBytesPerSymbol + terms.search_states()) {
      throw LimitError(
          "finding an ending for max_tokens takes more than Limits.search_states states; simplify the pattern");
    }
    State* from = path.back();
    u32 best = 0, least = kInfinite;
    for (u32 slot = 1; slot < from->decoder->steps.size; ++slot) {
      if (const u32 left = distance(follow(from, slot)); left < least && !visited.count(follow(from, slot)))
        best = slot, least = left;
    }
    if (best) {
      known = from->cost.load(std::memory_order_relaxed) ? known + 1 : 0;
      ending += char(from->decoder->steps[best].byte);
      path.push_back(*visited.insert(follow(from, best)).first);
    } else {
      if (ending.empty()) throw std::logic_error("a live state has no way to its end");
      known = 0, ending.pop_back(), path.pop_back();
    }
  }
  if (path.back()->accepting) path.back()->cost.store(1, std::memory_order_release);
  for (std::size_t at = ending.size(); at-- > 0;) {
    if (path[at]->cost.load(std::memory_order_relaxed)) continue;
    u32 fewest = kHuge;  // stays so if the vocabulary cannot spell the ending
    trie_.each_prefix(std::string_view(ending).substr(at), [&](u32 length, auto) {
      if (const u32 rest = path[at + length]->cost.load(std::memory_order_relaxed)) fewest = std::min(fewest, rest);
    });
    path[at]->cost.store(fewest + 1, std::memory_order_release);
  }
  return state->cost.load(std::memory_order_relaxed) - 1;
}

// From the states that prefixes of one length lead to, each with their number, to those one byte on.
Automaton::Level Automaton::next_level(const Level& level, u64 cap, u64& work) {
  if ((work += level.size()) > terms.search_states()) {
    throw LimitError("counting the texts of a pattern takes more than Limits.search_states states; simplify it");
  }
  Level next;
  std::unordered_map<State*, std::size_t> places;
  for (const auto& [state, prefixes] : level) {
    u64 bytes[256] = {};
    for (u32 byte = 0; byte < 256; ++byte) ++bytes[state->slots[byte]];
    for (u32 slot = 1; slot < state->decoder->steps.size; ++slot) {
      State* target = follow(state, slot);
      if (target == &dead_) continue;
      const auto [place, is_new] = places.emplace(target, next.size());
      if (is_new) next.emplace_back(target, 0);
      next[place->second].second = std::min(cap, next[place->second].second + prefixes * bytes[slot]);
    }
  }
  return next;
}

// Whole texts that are shorter, and live prefixes of one length, all lead to different texts.
u64 Automaton::count(State* start, u64 cap) {
  if (start == &dead_) return 0;
  u64 whole = 0, work = 0;
  for (Level level = {{start, 1}}; !level.empty(); level = next_level(level, cap, work)) {
    u64 at_least = whole;
    for (const auto& [state, prefixes] : level) {
      if (state->endless) return cap;
      at_least += prefixes, whole += state->accepting ? prefixes : 0;
    }
    if (at_least >= cap) return cap;
  }
  return whole;
}

u32 Automaton::cost_among(State* start, u64 texts) {
  if (start == &dead_) return kInfinite;
  std::vector<std::pair<u32, u64>> whole, ways;  // cost and number
  u64 work = 0;
  u32 depth = 0;
  for (Level level = {{start, 1}}; !level.empty(); level = next_level(level, texts, work), ++depth) {
    ways = whole;
    for (const auto& [state, prefixes] : level) {
      ways.emplace_back(plus(depth, cost(state)), prefixes);
      if (state->accepting) whole.emplace_back(depth, prefixes);
    }
    std::sort(ways.begin(), ways.end());
    u64 found = 0;
    for (const auto& [price, number] : ways) {
      if ((found += number) >= texts) return price;
    }
  }
  return depth - 1;  // the longest of fewer texts
}

std::vector<std::string> Automaton::texts(State* start) {
  std::vector<std::string> found;
  std::vector<std::pair<State*, std::string>> pending;
  if (start != &dead_) pending.emplace_back(start, "");
  for (u64 work = 0; !pending.empty(); ++work) {
    if (work > u64(terms.search_states()) * 16)
      throw LimitError("listing a pattern's texts passes Limits.search_states");
    const auto [state, text] = std::move(pending.back());
    pending.pop_back();
    if (state->accepting) found.push_back(text);
    for (u32 byte = 256; byte-- > 0;) {
      if (step(state, byte) != &dead_) pending.emplace_back(step(state, byte), text + char(byte));
    }
  }
  return found;
}

}  // namespace maskwright
