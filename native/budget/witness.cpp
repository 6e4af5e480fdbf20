// Spells out the way to finish that a position's cost stands for, one leaf at a time.
#include "base/workers.hpp"
#include "budget/budget.hpp"

namespace maskwright {

// The order of threads depends on where they lie in memory, so the choice among them goes by their tokens.
struct Budget::Candidates {
  bool thorough;
  Vector<u32> best;

  void add(Vector<u32> tokens) {
    if (tokens.empty()) return;
    const bool is_better = tokens.size() != best.size() ? tokens.size() < best.size() : tokens < best;
    if (best.empty() || is_better) best = std::move(tokens);
  }
};

Vector<u32> Budget::witness(const Position& position, Room room) {
  Candidates candidates{false, {}};
  offer(position, room, candidates);
  candidates.thorough = true;
  if (candidates.best.empty()) offer(position, room, candidates);
  return std::move(candidates.best);
}

void Budget::offer(const Position& position, Room room, Candidates& candidates) {
  for (const Thread& thread : position.threads) offer(thread, room, candidates);
  parser_.each_closure(position, [&](const Closure& closure) {
    for (const Thread& thread : closure.threads) offer(thread, room, candidates);
  });
}

void Budget::offer(const Thread& thread, Room room, Candidates& candidates) {
  Fuel::spend(5);
  if (thread.kind == Thread::kItem && thread.taken.seen && room != kUnlimited)
    return offer_item(thread, room, candidates);
  if (thread.inner) return deeper([&] { offer(*thread.inner, inside(thread, room), candidates); });
  if (room == kUnlimited) return;  // Nothing held this thread back.
  const Room with_current = room + 1;
  Bytes text;
  if (thread.kind == Thread::kTokens) {
    if (weights_.of_leaf(*thread.node) <= before(thread.frame, with_current))
      candidates.add({thread.node->ids[0].begin});
  } else if (thread.kind == Thread::kTerminal) {
    const Ending& ending = pricer_.endings.of(thread.state);
    if (ending.cost <= before(thread.frame, with_current)) ending.append_to(text);
  } else if (thread.kind != Thread::kExtra) {
    Range range = thread.taken.declared;
    range.begin += thread.words().ends(range);  // A word that ends here is offered by its closure.
    const u32 word = fitting_word(thread, range, with_current);
    if (word != kInfinite) text = thread.words().texts[word].substr(range.depth);
  } else if (candidates.thorough && thread.index == Thread::kJoint && !thread.text) {
    // The frame was priced by its extras one by one.
    for (const u32 extra : frames_.joint_keys(*thread.node).extras) {
      offer(frames_.extra_thread(thread.frame, extra), room, candidates);
    }
  } else {
    free_key(thread, with_current, candidates.thorough, &text);
  }
  candidates.add(pricer_.speller.spell(text));
}

void Budget::offer_item(const Thread& item, Room room, Candidates& candidates) {
  const Room with_current = inside(item, room) + 1;
  if (const auto bytes = new_item(item, with_current)) candidates.add(pricer_.speller.spell(*bytes));
  if (!item.text) candidates.add(pricer_.speller.spell(spare_item(item, with_current)));
}

}  // namespace maskwright
