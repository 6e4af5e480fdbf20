#include "text/decoder.hpp"

#include <cstring>

namespace maskwright {

const Decoder* Decoders::intern(const Moves& moves) {
  Decoder decoder;
  Moves distinct(1);
  for (const u8 byte : kPlainestFirst) {
    const Move& move = moves[byte];
    const std::size_t slot = std::find(distinct.begin(), distinct.end(), move) - distinct.begin();
    if (slot == 0) continue;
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
    Moves moves(256);
    std::fill_n(moves.begin() + 0x80, 64, uniform(symbol_class, bytes - 1));
    return intern(moves);
  })};
}

// The symbols from `first` on that `bytes` continuation bytes tell apart. Only `least` to `most` may be spelled so.
Decoder::Move Decoders::continuation(const Partition& partition, u32 first, u32 bytes, u32 least, u32 most) {
  const u32 last = first + (1 << 6 * bytes) - 1;
  if (last < least || first > most) return {};
  const u32 interval = partition.interval_of(first);
  const bool one_interval = interval + 1 == partition.starts.size || partition.starts[interval + 1] > last;
  if (one_interval && first >= least && last <= most) return uniform(partition.classes[interval], bytes);
  Moves moves(256);
  for (u32 bits = 0; bits < 64; ++bits) {
    moves[0x80 + bits] = continuation(partition, first + (bits << 6 * (bytes - 1)), bytes - 1, least, most);
  }
  return {intern(moves)};
}

// A trie of the spellings that follow a backslash.
Decoder::Move Decoders::escapes(const std::map<Bytes, u32>& classes) {
  if (classes.begin()->first.empty()) return {nullptr, classes.begin()->second};
  std::map<char, std::map<Bytes, u32>> rests;
  for (const auto& [spelling, symbol_class] : classes) rests[spelling[0]][spelling.substr(1)] = symbol_class;
  Moves moves(256);
  for (const auto& [byte, rest] : rests) moves[u8(byte)] = escapes(rest);
  return {intern(moves)};
}

const Decoder* Decoders::make(const Partition& partition, bool escaped) {
  Moves moves(256);
  for (u32 byte = 0; byte < 0x80; ++byte) moves[byte] = {nullptr, partition.class_of(byte)};
  for (u32 lead = 0xC2; lead < 0xE0; ++lead) {
    moves[lead] = continuation(partition, (lead & 0x1F) << 6, 1, 0x80, 0x7FF);
  }
  for (u32 lead = 0xE0; lead < 0xF0; ++lead) {
    moves[lead] = continuation(partition, (lead & 0xF) << 12, 2, 0x800, 0xFFFF);
  }
  for (u32 lead = 0xF0; lead < 0xF5; ++lead) {
    moves[lead] = continuation(partition, (lead & 7) << 18, 3, 0x10000, kFirstControl - 1);
  }
  moves[kControlLead] = continuation(partition, kFirstControl, 3, kFirstControl, kInfinite);
  if (!escaped) return intern(moves);

  std::map<Bytes, u32> classes;
  for (u32 code = 0; code < 0x80; ++code) {
    Bytes spelling;
    append_symbol(spelling, code, true);
    if (spelling.size() == 1) continue;
    classes[spelling.substr(1)] = partition.class_of(code);
    moves[code] = {};
  }
  moves['\\'] = escapes(classes);
  return intern(moves);
}

}  // namespace maskwright
