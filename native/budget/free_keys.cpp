// Finishing a free key so that it is none of those taken.
#include "budget/budget.hpp"

namespace maskwright {

// Follows the taken keys, at a token a byte, to where the key can end or has left them and has an ending that fits. If
// `thorough`, it goes on in that way past them too, which finds whatever `Pricer::cost_among` has counted on.
bool Budget::free_key(const Thread& thread, Room room, bool thorough, Bytes* text) {
  struct Spot {
    const State* state;
    Taken taken;
    u32 depth, from;
    u8 byte;
  };
  Automaton& automaton = parser_.store.automaton;
  const Words& words = thread.words();
  const Room deepest = before(thread.frame->parent, room);
  Vector<Spot> spots = {{thread.state, thread.taken, 0, 0, 0}};
  Set<const State*> seen_off_taken;

  auto finishes = [&](u32 index) {
    const Spot& spot = spots[index];
    const bool is_free = spot.taken.empty() || (spot.state->accepting && !spot.taken.ends(words));
    if (!is_free) return false;
    const Ending& ending = pricer_.endings.of(spot.state);
    if (plus(spot.depth, ending.cost) > room_for_leaf(thread, ending.outcome, room)) return false;
    if (!text) return true;
    for (u32 at = index; at; at = spots[at].from) *text += char(spots[at].byte);
    std::reverse(text->begin(), text->end());
    ending.append_to(*text);
    return true;
  };

  if (finishes(0)) return true;
  for (u32 index = 0; index < spots.size() && spots[index].depth < deepest; ++index) {
    const Spot spot = spots[index];
    if (spot.taken.empty() && !thorough) continue;
    Fuel::spend(256);
    for (const u8 byte : kPlainestFirst) {
      if (!pricer_.speller.single_bytes.has(byte)) continue;
      const State* next = automaton.step(spot.state, byte);
      if (next == automaton.dead()) continue;
      const Taken taken = spot.taken.narrow(words, byte);
      if (taken.empty() && !seen_off_taken.insert(next).second) continue;
      spots.push_back({next, taken, spot.depth + 1, index, byte});
      if (finishes(u32(spots.size() - 1))) return true;
    }
  }
  return false;
}

}  // namespace maskwright
