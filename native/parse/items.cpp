// The part of the parser that keeps the items of a distinct node apart.
//
// The earlier items are a trie of their texts. An item that has left the trie is new whatever comes. One that has not
// may go on only if it can still leave it, or end where no earlier item does.
#include "base/workers.hpp"
#include "parse/parser.hpp"

namespace maskwright {
namespace {

const bool kAnswers[] = {false, true};

bool is_new(const Parser::ItemSpot& spot) { return !spot.seen || (spot.inner->can_stop && !spot.seen->ends); }

}  // namespace

std::optional<Thread> Parser::read_in_item(const Thread& thread, u8 byte) {
  const ItemSpot spot = next_spot(ItemSpot::of(thread), byte);
  if (!spot.inner || !has_new_item(spot)) return {};
  Thread next = thread;
  next.inner = spot.inner;
  next.index = spot.quoting;
  next.taken.seen = spot.seen;
  // With one object for each text, readings that differ only in blanks become one.
  if (!Quoting::skips(thread.index, byte)) next.text = shared_text(thread.text, byte);
  return next;
}

bool Parser::has_new_item(const ItemSpot& spot) {
  if (!spot.seen) return true;
  return *new_items_.get(address(spot.inner), address(spot.seen), [&] { return &kAnswers[can_become_new(spot)]; });
}

// Any way will do, so it goes depth first and takes blanks last. The next bytes of the reply mostly go that way too.
bool Parser::can_become_new(const ItemSpot& start) {
  Vector<ItemSpot> spots = {start};
  Vector<std::pair<u32, u8>> untried;  // a spot, and a byte that stays among the earlier items
  PairSet visited;
  auto is_way_out = [&](u32 index) {
    const ItemSpot& spot = spots[index];
    if (!visited.add(address(spot.inner), address(spot.seen))) return false;
    if (const bool* known = new_items_.known(address(spot.inner), address(spot.seen))) return *known;
    if (is_new(spot)) return true;
    ByteSet leaving = first_bytes(*spot.inner);
    spot.each_staying_byte([&](u8 byte) {
      if (leaving.has(byte)) untried.push_back({index, byte});
      leaving.remove(byte);
    });
    return leaving.any([&](u8 byte) { return next_spot(spot, byte).inner; });
  };
  while (!spots.back().inner || !is_way_out(u32(spots.size() - 1))) {
    if (untried.empty()) return false;
    Fuel::spend(10);
    const auto [from, byte] = untried.back();
    untried.pop_back();
    spots.push_back(next_spot(spots[from], byte, from));
  }
  for (std::size_t at = spots.size() - 1; at; at = spots[at].from) {
    new_items_.publish(address(spots[at].inner), address(spots[at].seen), &kAnswers[true]);
  }
  return true;
}

Parser::ItemSpot Parser::next_spot(const ItemSpot& spot, u8 byte, u32 from) {
  Fuel::spend(5);
  const Position* inner = as_inner(deeper([&] { return step(spot.inner, byte); }));
  const Seen* seen = !spot.seen || Quoting::skips(spot.quoting, byte) ? spot.seen : spot.seen->child(byte);
  return {inner, seen, Quoting::after(spot.quoting, byte), spot.depth + 1, from, byte};
}

Frame* Parser::after_item(const Thread& item) {
  if (Frame* known = after_items_.known(address(item.frame), address(item.text))) return known;
  const Node& node = *item.node;
  const u32 index = item.frame->index + 1;
  Frame* next = nullptr;
  if (index < node.most && node.distinct->value(index)->possible) {
    next = frames.before_item(node, item.frame->parent, index, Seen::with(item.frame->seen, item.text, arena));
    if (!has_new_item(ItemSpot::of(frames.item_thread(next)))) next = nullptr;
  }
  Frame* after = frames.after_item(item.frame, next);
  return after ? after_items_.publish(address(item.frame), address(item.text), after) : nullptr;
}

// Includes every byte that the position can read.
ByteSet Parser::first_bytes(const Position& position) {
  ByteSet bytes;
  auto add = [&](const Thread& thread) {
    if (thread.state) return bytes.add(automaton_.first(thread.state));
    if (thread.inner) return bytes.add(deeper([&] { return first_bytes(*thread.inner); }));
    thread.words().each_branch(thread.taken.declared, [&](u8 byte, Range) { bytes.add(byte); });
  };
  auto add_all = [&](const auto& threads) {
    Fuel::spend(2 + 3 * threads.size);
    std::for_each(threads.begin(), threads.end(), add);
  };
  add_all(position.threads);
  each_closure(position, [&](const Closure& closure) { add_all(closure.threads); });
  return bytes;
}

std::optional<Bytes> Parser::search_new_item(const Thread& item, const ByteSet& bytes, i64 deepest,
                                             const std::function<bool(const ItemSpot&)>& will_do) {
  Vector<ItemSpot> spots = {ItemSpot::of(item)};
  auto is_found = [&](const ItemSpot& spot) { return is_new(spot) && will_do(spot); };
  auto path = [&] {
    Bytes text;
    for (std::size_t at = spots.size() - 1; at; at = spots[at].from) text += char(spots[at].byte);
    std::reverse(text.begin(), text.end());
    return text;
  };
  if (is_found(spots[0])) return Bytes();
  PairSet visited;  // Runs of blanks lead to the same spots.
  for (u32 index = 0; index < spots.size() && spots[index].depth < deepest; ++index) {
    if (!spots[index].seen) continue;
    Fuel::spend(40);
    const ByteSet first = first_bytes(*spots[index].inner);
    for (const u8 byte : kPlainestFirst) {
      if (!first.has(byte) || !bytes.has(byte)) continue;
      const ItemSpot next = next_spot(spots[index], byte, index);
      if (!next.inner || !visited.add(address(next.inner), address(next.seen))) continue;
      spots.push_back(next);
      if (is_found(next)) return path();
    }
  }
  return {};
}

}  // namespace maskwright
