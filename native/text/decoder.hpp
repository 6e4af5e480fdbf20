// Decoders: small byte automata that read one symbol and name its class in a partition.
//
// Terms know only symbols. Whether a symbol is written as UTF-8, as in a JSON string, or as a control token is settled
// here, so lengths and complements never see half a character, and half a character can always be completed.
#pragma once

#include "text/partition.hpp"

namespace maskwright {

// No lock: it is immutable.
struct Decoder {
  struct Move {
    const Decoder* more = nullptr;  // if null, the symbol is complete and in `symbol_class`
    u32 symbol_class = kInfinite;   // with no `more`, kInfinite refuses
    u8 byte = 0;                    // the plainest of the bytes that make this move

    bool operator==(const Move& other) const { return more == other.more && symbol_class == other.symbol_class; }
  };

  u64 hash = 0;
  u8 slots[256] = {};  // each byte's move; move 0 refuses
  Span<Move> moves;
  Span<u32> classes;  // that can still be reached
};

// Safe on any thread; see tables.hpp.
class Decoders {
 public:
  explicit Decoders(SharedArena& arena)
      : arena_(arena), decoders_(arena), uniform_(arena), cut_short_(arena), escapes_(arena) {}

  const Decoder* of(const Partition& partition, bool escaped) {
    return partition.decoders[escaped].get([&] { return make(partition, escaped); });
  }

 private:
  using Move = Decoder::Move;
  using Moves = std::array<Move, 256>;  // by byte
  struct Escape {
    std::string spelling;
    u32 symbol;
  };
  static const std::vector<Escape> kEscapes;  // by spelling

  const Decoder* make(const Partition& partition, bool escaped);
  const Decoder* intern(const Moves& moves);
  Move continuation(const Partition& partition, u32 first, u32 bytes, u32 least, u32 most);
  void continuations(const Partition& partition, u32 first, u32 bytes, u32 least, u32 most, Span<Move> moves);
  Move uniform(u32 symbol_class, u32 bytes);
  Move escapes(const Partition& partition, Span<const Escape> alike, u32 depth);

  SharedArena& arena_;
  Interner<Decoder> decoders_;
  // Those that end in one class only, which most partitions share.
  Memo<const Decoder> uniform_;
  Memo<const Decoder> cut_short_;  // after a lead that not every continuation byte may follow
  Memo<const Decoder> escapes_;
};

}  // namespace maskwright
