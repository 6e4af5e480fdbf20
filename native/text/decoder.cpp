#include "text/decoder.hpp"

#include <cstring>

namespace maskwright {

const std::vector<Decoders::Escape> Decoders::kEscapes = [] {
  std::vector<Escape> found;
  for (u32 symbol = 0; symbol < 0x80; ++symbol) {
    Bytes spelling;
    append_symbol(spelling, symbol, true);
    if (spelling.size() > 1) found.push_back({std::string(spelling), symbol});
  }
  std::sort(found.begin(), found.end(), [](const Escape& a, const Escape& b) { return a.spelling < b.spelling; });
  return found;
}();

const Decoder* Decoders::intern(const Moves& moves) {
  Decoder decoder;
  Vector<Move> distinct(1);
  distinct.reserve(16);
  std::size_t slot = 0;
  for (const u8 byte : kPlainestFirst) {
    const Move& move = moves[byte];
    if (move == Move()) continue;
    if (!(move == distinct[slot])) slot = std::find(distinct.begin(), distinct.end(), move) - distinct.begin();
    decoder.slots[byte] = u8(slot);
    if (slot == distinct.size()) distinct.push_back({move.more, move.symbol_class, byte});
    decoder.hash = mix(decoder.hash, (move.more ? move.more->hash : move.symbol_class) << 8 | byte);
  }
  Fuel::spend(100 + 8 * distinct.size());
  auto equal = [&](const Decoder& other) {
    return !std::memcmp(other.slots, decoder.slots, sizeof decoder.slots) && are_equal(distinct, other.moves);
  };
  return decoders_.intern(decoder.hash, equal, [&] {
    Vector<u32> classes;
    for (const Move& move : span_of(distinct).from(1)) {
      if (move.more) classes.insert(classes.end(), move.more->classes.begin(), move.more->classes.end());
      if (!move.more) classes.push_back(move.symbol_class);
    }
    Fuel::spend(4 * classes.size());
    std::sort(classes.begin(), classes.end());
    classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
    decoder.moves = arena_.copy(distinct);
    decoder.classes = arena_.copy(classes);
    return arena_.make(decoder);
  });
}

// Any continuation bytes, this many, all for one class.
Decoder::Move Decoders::uniform(u32 symbol_class, u32 bytes) {
  if (!bytes) return {nullptr, symbol_class};
  return {uniform_.get(symbol_class, bytes, [&] {
    Moves moves;
    std::fill_n(moves.begin() + 0x80, 64, uniform(symbol_class, bytes - 1));
    return intern(moves);
  })};
}

// The symbols from `first` on that `bytes` continuation bytes tell apart. Only `least` to `most` may be spelled so.
Decoder::Move Decoders::continuation(const Partition& partition, u32 first, u32 bytes, u32 least, u32 most) {
  const u32 last = first + (1 << 6 * bytes) - 1;
  if (last < least || first > most) return {};
  auto make = [&] {
    Moves moves;
    continuations(partition, first, bytes - 1, least, most, {moves.data() + 0x80, 64});
    return intern(moves);
  };
  const u32 interval = partition.interval_of(std::max(first, least)), symbol_class = partition.classes[interval];
  const bool is_last = interval + 1 == partition.starts.size;
  if (!is_last && partition.starts[interval + 1] <= std::min(last, most)) return {make()};
  if (first >= least && last <= most) return uniform(symbol_class, bytes);
  return {cut_short_.get(symbol_class, u64(first) << 32 | bytes, make)};
}

// Neighbours mostly lie in one interval, and then make the same move.
void Decoders::continuations(const Partition& partition, u32 first, u32 bytes, u32 least, u32 most, Span<Move> moves) {
  const u32 width = 1 << 6 * bytes;
  for (u32 at = 0; at < moves.size;) {
    const u32 from = first + at * width, next = partition.interval_of(from) + 1;
    const u32 last_alike = std::min(most, next < partition.starts.size ? partition.starts[next] - 1 : kInfinite);
    const u64 alike = from >= least && from <= last_alike ? (u64(last_alike) - from + 1) / width : 0;
    const u32 count = u32(std::clamp<u64>(alike, 1, moves.size - at));
    std::fill_n(moves.data + at, count, continuation(partition, from, bytes, least, most));
    at += count;
  }
}

// A trie of the spellings that follow a backslash.
Decoder::Move Decoders::escapes(const Partition& partition, Span<const Escape> alike, u32 depth) {
  const u32 symbol_class = partition.class_of(alike[0].symbol);
  if (alike[0].spelling.size() == depth) return {nullptr, symbol_class};
  auto make = [&] {
    Moves moves;
    for (u32 at = 0, end = 0; at < alike.size; at = end) {
      const char byte = alike[at].spelling[depth];
      while (end < alike.size && alike[end].spelling[depth] == byte) ++end;
      moves[u8(byte)] = escapes(partition, {alike.data + at, end - at}, depth + 1);
    }
    return intern(moves);
  };
  auto is_in_class = [&](const Escape& escape) { return partition.class_of(escape.symbol) == symbol_class; };
  if (!std::all_of(alike.begin(), alike.end(), is_in_class)) return {make()};
  return {escapes_.get(u64(symbol_class) << 32 | depth, address(alike.data), make)};
}

const Decoder* Decoders::make(const Partition& partition, bool escaped) {
  Moves moves;
  continuations(partition, 0, 0, 0, 0x7F, {moves.data(), 0x80});
  continuations(partition, 0, 1, 0x80, 0x7FF, {moves.data() + 0xC0, 32});
  continuations(partition, 0, 2, 0x800, 0xFFFF, {moves.data() + 0xE0, 16});
  continuations(partition, 0, 3, 0x10000, kFirstControl - 1, {moves.data() + 0xF0, 5});
  moves[kControlLead] = continuation(partition, kFirstControl, 3, kFirstControl, kInfinite);
  if (!escaped) return intern(moves);

  for (const Escape& escape : kEscapes) moves[escape.symbol] = {};
  moves['\\'] = escapes(partition, span_of(kEscapes), 1);
  return intern(moves);
}

}  // namespace maskwright
