#include "budget/budget.hpp"

#include "base/workers.hpp"

namespace maskwright {

Budget::Budget(Parser& parser, Pricer& pricer, const Costs& costs)
    : parser_(parser),
      frames_(parser.frames),
      pricer_(pricer),
      costs_(costs),
      weights_(costs, parser.store, pricer, parser.stops),
      frame_costs_(parser.frames, costs, weights_, [this](Frame& frame) { return cost_of_new_item(frame); }) {}

Room Budget::inside(const Thread& thread, Room room) {
  if (thread.kind == Thread::kCounted) return std::min<Room>(thread.index, before(thread.frame, room));
  if (room == kUnlimited) return room;
  return before(thread.frame->parent, room) - weight_after_item(*thread.node, thread.frame->index, weights_);
}

bool Budget::fits(const Position& position, Room room) {
  if (room < 0) return false;
  if (position.ended && before(position.ended, room) >= 0) return true;
  auto does_fit = [&](const Thread& thread) { return fits(thread, room); };
  return std::any_of(position.threads.begin(), position.threads.end(), does_fit);
}

bool Budget::fits(const Thread& thread, Room room) {
  Fuel::spend(3);
  if (thread.kind == Thread::kItem) return room == kUnlimited || new_item(thread, inside(thread, room));
  if (thread.inner) return deeper([&] { return fits(*thread.inner, inside(thread, room)); });
  if (room == kUnlimited) return true;
  if (thread.kind == Thread::kTerminal) return pricer_.endings.of(thread.state).cost <= before(thread.frame, room);
  if (thread.kind == Thread::kExtra) return free_key(thread, room, false, nullptr);
  return words_fit(thread, thread.taken.declared, room);
}

// For a terminal or a free key that ends with this outcome.
Room Budget::room_for_leaf(const Thread& thread, u64 outcome, Room room) {
  if (thread.kind == Thread::kTerminal) return before(thread.frame, room);
  if (thread.index != Thread::kJoint) return before(frames_.after_any_extra(thread.frame, thread.index), room);
  Room most = -1;
  frames_.joint_keys(*thread.node).each_extra(outcome, [&](u32 extra) {
    most = std::max(most, before(frames_.after_any_extra(thread.frame, extra), room));
  });
  return most;
}

// Whatever the outcome.
Room Budget::least_room_for_leaf(const Thread& thread, Room room) {
  if (thread.kind == Thread::kTerminal || thread.index != Thread::kJoint) return room_for_leaf(thread, 0, room);
  Room least = room;
  for (const u32 extra : frames_.joint_keys(*thread.node).extras) {
    Fuel::spend(5);
    least = std::min(least, before(frames_.after_any_extra(thread.frame, extra), room));
  }
  return least;
}

ByteSet Budget::add_fitting(const Exits& from, const Thread& thread, const Split& split, Room room,
                            Vector<TokenSet>& sets) {
  if (split.inside.words.empty()) return {};
  if (const Room least = least_room_for_leaf(thread, room); least >= 0) {
    if (pricer_.all_fit(from, thread.state, split, least)) {
      sets.push_back(split.inside);
      return {};
    }
  }
  const Tiers& tiers = pricer_.tiers(from, thread.state);
  const std::size_t earlier = sets.size();
  for (const Tiers::Tier& tier : tiers.tiers) {
    Fuel::spend(2);
    if (tier.cost <= room_for_leaf(thread, tier.outcome, room)) sets.push_back(tier.tokens);
  }
  return sets.size() - earlier == tiers.tiers.size ? ByteSet() : tiers.overlap;
}

bool Budget::all_words_fit(const Thread& thread, Room room) {
  return costs_.detours[thread.node->id] <= before(thread.frame, room);
}

u32 Budget::fitting_word(const Thread& thread, Range range, Room room) {
  // Whatever else a key brings on, the frame after its members node follows.
  const Room at_most = before(thread.kind == Thread::kKey ? thread.frame->parent : thread.frame, room);
  for (u32 word = range.begin; word < range.end && at_most >= 0; ++word) {
    Fuel::spend(1);
    const u32 rest = costs_.rest_of_text(thread.words().first + word, range.depth);
    if (rest > at_most || !thread.allows({word, word + 1})) continue;
    if (rest <= before(frames_.after_word(thread, word), room)) return word;
  }
  return kInfinite;
}

// It can follow the taken key to its end at a token a byte, and take one more byte to leave it.
bool Budget::all_taken_fit(const Thread& thread, Room room) {
  const u32 longest = std::max(thread.words().longest, thread.taken.seen ? thread.taken.seen->longest : 0);
  return plus(pricer_.dearest_ever(thread.state), plus(longest, 1)) <= least_room_for_leaf(thread, room);
}

}  // namespace maskwright
