// A vocabulary's tokens by the characters that they hold and by their length.
//
// Most tokens that a JSON string refuses hold a character that its term never reads, or are longer than it may be.
// Bit sets strike those out at once, so a walk of the trie need not go down to each of them.
#pragma once

#include "tokens/trie.hpp"

namespace maskwright {

inline bool starts_character(u8 byte) { return (byte & 0xC0) != 0x80; }

// No lock: it is immutable.
class Sieve {
 public:
  // A node on the way to the first quote or backslash of some token.
  struct Stop {
    u32 node;
    u32 skip;  // the index of the first stop that is not below this one
    u16 depth;
    u8 byte;
  };

  explicit Sieve(const Trie& trie);

  // The sieve tells no characters past ASCII apart.
  static Groups group_of_byte(u8 byte) { return byte < 0x80 ? group_of(byte) : kNotText; }

  // Clears the tokens that hold a character of the groups. Those past ASCII go together: all of them, or none.
  void strike_holding(Groups groups, Span<u32> bits) const;
  // Clears the tokens of more than so many characters.
  void strike_longer(u32 characters, Span<u32> bits) const;
  bool is_longer(u32 token, u32 characters) const { return lengths_[token] > characters; }

  std::vector<Stop> ways_to_quotes;  // depth first

 private:
  static constexpr u32 kLengths = 24;  // Few tokens are longer.

  void list_ways(const Trie& trie, u32 node, u32 depth);
  void strike(const std::vector<u32>& tokens, Span<u32> bits) const;

  std::vector<u32> holding_[64];  // by the number of a group's bit
  std::vector<u32> longer_[kLengths];
  std::vector<u32> longest_;  // ids of the tokens past all of those, the longest first
  std::vector<u16> lengths_;
};

}  // namespace maskwright
