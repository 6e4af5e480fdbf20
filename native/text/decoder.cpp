#include "text/decoder.hpp"

namespace maskwright {

const std::vector<u8>& ordinary_first() {
  static const std::vector<u8> bytes = [] {
    std::vector<u8> list;
    ByteSet listed;
    for (auto [first, last] :
         {std::pair<int, int>{'a', 'z'}, {'0', '9'}, {'A', 'Z'}, {'!', '~'}, {' ', 255}, {0, 31}}) {
      for (int byte = first; byte <= last; ++byte) {
        if (!listed.has(byte)) listed.add(byte), list.push_back(byte);
      }
    }
    return list;
  }();
  return bytes;
}

const Decoder* Decoders::intern(const Moves& moves) {
  Decoder decoder;
  std::vector<Decoder::Step> steps = {{nullptr, kInfinite, 0}};
  u64 hash = 0;
  for (u8 byte : ordinary_first()) {
    const Move& move = moves[byte];
    auto step = std::find_if(steps.begin(), steps.end(), [&](const Decoder::Step& other) {
      return other.more == move.more && other.symbol_class == move.symbol_class;
    });
    if (step == steps.begin()) continue;
    decoder.slots[byte] = u8(step - steps.begin());
    if (step == steps.end()) steps.push_back({move.more, move.symbol_class, byte});
    hash = mix(hash, (move.more ? move.more->hash : move.symbol_class) << 8 | byte);
  }
  auto equal = [&](const Decoder& other) {
    return !std::memcmp(other.slots, decoder.slots, 256) &&
           std::equal(steps.begin(), steps.end(), other.steps.begin(), [](const auto& a, const auto& b) {
             return a.more == b.more && a.symbol_class == b.symbol_class;
           });
  };
  return decoders_.intern(hash, equal, [&] {
    std::vector<u32> classes;
    for (std::size_t i = 1; i < steps.size(); ++i) {
      if (steps[i].more) classes.insert(classes.end(), steps[i].more->classes.begin(), steps[i].more->classes.end());
      if (!steps[i].more) classes.push_back(steps[i].symbol_class);
    }
    std::sort(classes.begin(), classes.end());
    classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
    decoder.steps = arena_.copy(steps), decoder.classes = arena_.copy(classes);
    return arena_.make(decoder);
  });
}

// Any continuation bytes, this many, all for one class.
Decoders::Move Decoders::uniform(u32 symbol_class, u32 bytes) {
  if (!bytes) return {nullptr, symbol_class};
  const u64 key = u64(symbol_class) << 2 | bytes;
  if (auto known = uniform_.find(key); known != uniform_.end()) return {known->second};
  Moves moves(256);
  std::fill_n(moves.begin() + 0x80, 64, uniform(symbol_class, bytes - 1));
  return {uniform_[key] = intern(moves)};
}

// The symbols from `first` on that `bytes` continuation bytes tell apart. Only `least` to `most` may be spelled so.
Decoders::Move Decoders::continuation(const Partition& partition, u32 first, u32 bytes, u32 least, u32 most) {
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
Decoders::Move Decoders::escapes(const std::map<std::string, u32>& classes) {
  if (classes.begin()->first.empty()) return {nullptr, classes.begin()->second};
  std::map<char, std::map<std::string, u32>> rests;
  for (const auto& [spelling, symbol_class] : classes) rests[spelling[0]][spelling.substr(1)] = symbol_class;
  Moves moves(256);
  for (const auto& [byte, rest] : rests) moves[u8(byte)] = escapes(rest);
  return {intern(moves)};
}

const Decoder* Decoders::of(Partition& partition, bool escaped) {
  if (partition.decoders[escaped]) return partition.decoders[escaped];
  Moves moves(256);
  for (u32 byte = 0; byte < 0x80; ++byte) moves[byte] = {nullptr, partition.class_of(byte)};
  for (u32 lead = 0xC2; lead < 0xE0; ++lead) moves[lead] = continuation(partition, (lead & 0x1F) << 6, 1, 0x80, 0x7FF);
  for (u32 lead = 0xE0; lead < 0xF0; ++lead)
    moves[lead] = continuation(partition, (lead & 0xF) << 12, 2, 0x800, 0xFFFF);
  for (u32 lead = 0xF0; lead < 0xF5; ++lead) {
    moves[lead] = continuation(partition, (lead & 7) << 18, 3, 0x10000, kFirstControl - 1);
  }
  moves[0xFF] = continuation(partition, kFirstControl, 3, kFirstControl, kInfinite);
  if (escaped) {
    const std::string_view named = "\"\\\b\f\n\r\t", names = "\"\\bfnrt", hexadecimal = "0123456789abcdef";
    std::map<std::string, u32> classes;
    for (u32 code = 0; code < 0x80; ++code) {
      const std::size_t name = named.find(char(code));
      if (name == named.npos && code >= 0x20) continue;
      const std::string numbered = {'u', '0', '0', hexadecimal[code >> 4], hexadecimal[code & 15]};
      classes[name == named.npos ? numbered : std::string(1, names[name])] = partition.class_of(code);
      moves[code] = {};
    }
    moves['\\'] = escapes(classes);
  }
  return partition.decoders[escaped] = intern(moves);
}

}  // namespace maskwright
