// Decoders: small byte automata that read one symbol and name its class in a partition.
//
// Terms know only symbols. Whether a symbol is written as UTF-8, as in a JSON string, or as a control token is settled
// here, so lengths and complements never see half a character, and half a character can always be completed.
#pragma once

#include <map>

#include "text/partition.hpp"

namespace maskwright {

struct Decoder {
  struct Step {
    const Decoder* more;  // if null, the symbol is complete and in `symbol_class`
    u32 symbol_class;
    u8 byte;  // the most ordinary of the bytes that take this step
  };

  u64 hash = 0;
  u8 slots[256] = {};  // each byte's step; step 0 refuses
  Span<Step> steps;
  Span<u32> classes;  // that can still be reached
};

// All bytes, letters and digits first.
const std::vector<u8>& ordinary_first();

class Decoders {
 public:
  explicit Decoders(Arena& arena) : arena_(arena) {}

  const Decoder* of(Partition& partition, bool escaped);

 private:
  struct Move {
    const Decoder* more = nullptr;
    u32 symbol_class = kInfinite;  // with no `more`, kInfinite refuses
  };
  using Moves = std::vector<Move>;

  const Decoder* intern(const Moves& moves);
  Move continuation(const Partition& partition, u32 first, u32 bytes, u32 least, u32 most);
  Move uniform(u32 symbol_class, u32 bytes);
  Move escapes(const std::map<std::string, u32>& classes);

  Arena& arena_;
  Interner<Decoder> decoders_;
  std::unordered_map<u64, const Decoder*> uniform_;
};

}  // namespace maskwright
