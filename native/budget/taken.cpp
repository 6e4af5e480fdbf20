// Finishing a free key or a distinct item so that it is none of those taken.
#include "base/workers.hpp"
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

// As for a free key, the bytes cost a token each.
std::optional<Bytes> Budget::new_item(const Thread& item, Room room) {
  return parser_.search_new_item(item, pricer_.speller.single_bytes, room, [&](const Parser::ItemSpot& spot) {
    return deeper([&] { return fits(*spot.inner, room - spot.depth); });
  });
}

u32 Budget::cost_of_new_item(Frame& item_frame) {
  const Thread item = frames_.item_thread(&item_frame);
  Room too_little = 0, enough = 8;
  for (; !new_item(item, enough); enough *= 2) {
    if (enough > kHuge / 2) return kHuge;
    too_little = enough;
  }
  while (enough - too_little > 1) {
    const Room middle = (too_little + enough) / 2;
    if (new_item(item, middle)) {
      enough = middle;
    } else {
      too_little = middle;
    }
  }
  return u32(enough);
}

// One that has not come yet, of those that a required item was priced by. Empty if there is none.
Bytes Budget::spare_item(const Thread& item, Room room) {
  const Node* spares = item.node->distinct->spare(item.frame->index);
  for (u32 word = 0; spares && word < spares->words.texts.size; ++word) {
    const std::string_view text = spares->words.texts[word];
    Fuel::spend(text.size());
    const Seen* seen = item.taken.seen;
    u32 quoting = Quoting::kOutside;
    for (const u8 byte : text) {
      if (seen && !Quoting::skips(quoting, byte)) seen = seen->child(byte);
      quoting = Quoting::after(quoting, byte);
    }
    const bool has_come = seen && seen->ends;
    if (!has_come && weights_.of_text(spares->words.first + word) <= room) return Bytes(text);
  }
  return {};
}

}  // namespace maskwright
