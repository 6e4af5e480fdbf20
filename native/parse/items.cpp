// The part of the parser that keeps the items of a distinct node apart.
//
// The earlier items are a trie of their texts. An item that has left the trie is new whatever comes. One that has not
// may go on only if it can still leave it, or end where no earlier item does.
#include "base/workers.hpp"
#include "parse/parser.hpp"

namespace maskwright {
namespace {

const bool kAnswers[] = {false, true};

}  // namespace

std::optional<Thread> Parser::read_in_item(const Thread& thread, u8 byte) {
  Thread next = thread;
  next.inner = as_inner(deeper([&] { return step(thread.inner, byte); }));
  if (!next.inner) return {};
  if (!Quoting::skips(thread.index, byte)) {
    next.index = Quoting::after(thread.index, byte);
    next.taken.seen = thread.taken.seen ? thread.taken.seen->child(byte) : nullptr;
    // With one object for each text, readings that differ only in blanks become one.
    next.text = shared_text(thread.text, byte);
  }
  if (!has_new_item(next)) return {};
  return next;
}

bool Parser::has_new_item(const Thread& item) {
  if (!item.taken.seen) return true;
  return *new_items_.get(address(item.inner), address(item.taken.seen), [&] {
    return &kAnswers[search_new_item(item, kAllBytes, kHuge, [](const ItemSpot&) { return true; }).has_value()];
  });
}

Frame* Parser::after_item(const Thread& item) {
  if (Frame* known = after_items_.known(address(item.frame), address(item.text))) return known;
  const Node& node = *item.node;
  const u32 index = item.frame->index + 1;
  Frame* next = nullptr;
  if (index < node.most && node.distinct->value(index)->possible) {
    next = frames.before_item(node, item.frame->parent, index, Seen::with(item.frame->seen, item.text, arena));
    if (!has_new_item(frames.item_thread(next))) next = nullptr;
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
  Vector<ItemSpot> spots = {{item.inner, item.taken.seen, item.index, 0, 0, 0}};
  auto is_found = [&](const ItemSpot& spot) {
    const bool is_new = !spot.seen || (spot.inner->can_stop && !spot.seen->ends);
    return is_new && will_do(spot);
  };
  auto path = [&] {
    Bytes text;
    for (std::size_t at = spots.size() - 1; at; at = spots[at].from) text += char(spots[at].byte);
    std::reverse(text.begin(), text.end());
    return text;
  };
  if (is_found(spots[0])) return Bytes();
  Arena scratch;
  Memo<const bool, false> visited(scratch);  // Runs of blanks lead to the same spots.
  for (u32 index = 0; index < spots.size() && spots[index].depth < deepest; ++index) {
    const ItemSpot spot = spots[index];
    if (!spot.seen) continue;
    Fuel::spend(40);
    const ByteSet first = first_bytes(*spot.inner);
    for (const u8 byte : kPlainestFirst) {
      if (!first.has(byte) || !bytes.has(byte)) continue;
      Fuel::spend(5);
      const Position* inner = as_inner(deeper([&] { return step(spot.inner, byte); }));
      const Seen* seen = Quoting::skips(spot.quoting, byte) ? spot.seen : spot.seen->child(byte);
      if (!inner || visited.known(address(inner), address(seen))) continue;
      visited.publish(address(inner), address(seen), kAnswers);
      spots.push_back({inner, seen, Quoting::after(spot.quoting, byte), spot.depth + 1, index, byte});
      if (is_found(spots.back())) return path();
    }
  }
  return {};
}

}  // namespace maskwright
