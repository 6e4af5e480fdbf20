#include "parse/parser.hpp"

namespace maskwright {

Parser::Parser(std::shared_ptr<const Program> given, std::shared_ptr<Store> store, bool with_costs)
    : program(std::move(given)),
      terminals(std::move(store), program->search_states),
      costs(with_costs ? Costs::of(*program, terminals) : nullptr),
      frames(*program, terminals, arena, costs.get()) {}

void Parser::step(const Thread& thread, u8 byte) {
  ++steps;
  if (thread.state) {
    State* state = terminals.step(thread.state, byte);
    if (state == terminals.dead) return;
    if (thread.kind == Thread::kTerminal) {
      if (state->accepting) ended_.push_back(thread.frame);
      if (!state->final) next_.emplace_back(thread).state = state;
      return;
    }
    const Taken taken = thread.taken.narrow(*thread.words, byte);
    if (!has_free_key(state, taken, *thread.words)) return;
    next_.push_back(
        {Thread::kExtra, thread.extra, thread.frame, state, thread.words, taken, arena.make(Text{thread.text, byte})});
    return;
  }
  const Range range = thread.words->narrow(thread.taken.declared, byte);
  const bool ends = thread.words->ends(range);
  if (ends && allows(thread, {range.begin, range.begin + 1})) ended_.push_back(after_word(thread, range.begin));
  if (allows(thread, {range.begin + ends, range.end})) next_.emplace_back(thread).taken.declared = range;
}

void Parser::step(const Closure& closure, u8 byte) {
  if (!closure.first.has(byte)) return;
  for (const Thread& thread : closure.threads) step(thread, byte);
}

Position Parser::advance(Position position, std::string_view bytes) {
  if (bytes.empty()) return position;
  for (const u8 byte : bytes) {
    next_.clear(), ended_.clear();
    if (position.ended) step(frames.closure(position.ended), byte);
    for (const Thread& thread : position.threads) {
      step(thread, byte);
      // A free key is remembered only once a byte that can follow it comes.
      if (ends_extra(thread) && frames.closure(frames.after_any_extra(thread)).first.has(byte)) {
        step(frames.closure(frames.after_extra(thread)), byte);
      }
    }
    if (next_.empty() && ended_.empty()) return {};
    frames.merge(next_);
    current_.swap(next_);
    position = {{current_.data(), u32(current_.size())}, frames.join(ended_)};
  }
  return {arena.copy(current_), position.ended};
}

bool Parser::can_stop(const Position& position) {
  bool found = false;
  each_closure(position, [&](const Closure& closure) { found |= closure.can_stop; });
  return found;
}

u32 Parser::words_cost(const Thread& thread, Range range, std::optional<u32> room) {
  const u32 enough = room.value_or(0), bound = room ? plus(*room, 1) : kInfinite;
  u32 least = kInfinite;
  for (u32 word = range.begin; word < range.end && least > enough; ++word) {
    const u32 text = costs->rest_of_text(thread.words->first + word, range.depth);
    const u32 at_least = plus(text, (thread.kind == Thread::kKey ? thread.frame->parent : thread.frame)->cost);
    if (at_least >= std::min(least, bound) || !allows(thread, {word, word + 1})) continue;
    least = std::min(least, plus(text, after_word(thread, word)->cost));
  }
  return least;
}

u32 Parser::cost(const Position& position) {
  u32 least = position.ended ? position.ended->cost : kInfinite;
  for (const Thread& thread : position.threads) {
    if (thread.kind == Thread::kTerminal) {
      least = std::min(least, plus(terminals.cost(thread.state), thread.frame->cost));
    } else if (thread.kind == Thread::kExtra) {
      const u32 key = search_free_key(thread.state, thread.taken, *thread.words, true);
      least = std::min(least, plus(key, frames.after_any_extra(thread)->cost));
    } else {
      least = std::min(least, words_cost(thread, thread.taken.declared, {}));
    }
  }
  return least;
}

// Follows the taken keys, at a token a byte, to where a key can end or leave them. Returns the cost of finishing the
// key (only some finite number, unless `cheapest`), or kInfinite if every key that it can become is taken.
u32 Parser::search_free_key(State* start, const Taken& all, const Words& words, bool cheapest) {
  if (all.empty()) return terminals.cost(start);
  if (!cheapest && start->accepting && !all.ends(words)) return 0;
  struct Place {
    State* state;
    Taken taken;
    u32 depth;
  };
  std::vector<Place> pending = {{start, all, 0}};
  u32 least = kInfinite;
  for (std::size_t i = 0; i < pending.size() && pending[i].depth < least; ++i) {
    const Place place = pending[i];
    if (place.state->accepting && !place.taken.ends(words)) return place.depth;
    ByteSet on_taken;
    place.taken.each_branch(words, [&](u8 byte, const Taken& taken) {
      on_taken.add(byte);
      State* next = terminals.step(place.state, byte);
      if (next != terminals.dead) pending.push_back({next, taken, place.depth + 1});
    });
    for (const u8 byte : ordinary_first()) {
      State* next = on_taken.has(byte) ? terminals.dead : terminals.step(place.state, byte);
      if (next == terminals.dead) continue;
      if (!cheapest) return 0;
      least = std::min(least, plus(place.depth + 1, terminals.cost(next)));
      if (least == place.depth + 1) break;
    }
  }
  return least;
}

}  // namespace maskwright
