#include "tokens/sieve.hpp"

#include "base/workers.hpp"

namespace maskwright {
namespace {

bool is_quote_or_backslash(char byte) { return byte == '"' || byte == '\\'; }

}  // namespace

Sieve::Sieve(const Trie& trie) {
  const std::size_t words = trie.everything.size();
  for (Groups rest = kAsciiGroups | kNotText; rest; rest &= rest - 1) holding_[__builtin_ctzll(rest)].resize(words);
  for (std::vector<u32>& tokens : longer_) tokens.resize(words);
  for (u32 token = 0; token < words * 32; ++token) {
    Groups groups = 0;
    u32 characters = 0;
    for (const u8 byte : trie.spelling(token)) {
      groups |= group_of_byte(byte);
      characters += starts_character(byte);
    }
    for (; groups; groups &= groups - 1) set_bit(holding_[__builtin_ctzll(groups)].data(), token);
    for (u32 length = 0; length < std::min(characters, kLengths); ++length) set_bit(longer_[length].data(), token);
    if (characters > kLengths) longest_.push_back(token);
    lengths_.push_back(u16(characters));
  }
  std::sort(longest_.begin(), longest_.end(), [&](u32 a, u32 b) { return lengths_[a] > lengths_[b]; });
  list_ways(trie, 0, 0);
}

void Sieve::list_ways(const Trie& trie, u32 node, u32 depth) {
  const Exits children = trie.below(node);
  for (u32 i = 0; i < children.count; ++i) {
    const u32 child = children.node(i);
    const u8 byte = children.bytes[i];
    // Inside a character, a node's groups are not known.
    if (!(trie.nodes[child].groups & (group_of('"') | group_of('\\') | kNotText))) continue;
    const std::size_t index = ways_to_quotes.size();
    ways_to_quotes.push_back({child, 0, u16(depth), byte});
    if (!is_quote_or_backslash(char(byte))) deeper([&] { list_ways(trie, child, depth + 1); });
    ways_to_quotes[index].skip = u32(ways_to_quotes.size());
    if (!is_quote_or_backslash(char(byte)) && ways_to_quotes.size() == index + 1) ways_to_quotes.pop_back();
  }
}

void Sieve::strike_holding(Groups groups, Span<u32> bits) const {
  for (Groups rest = groups & (kAsciiGroups | kNotText); rest; rest &= rest - 1) {
    strike(holding_[__builtin_ctzll(rest)], bits);
  }
}

void Sieve::strike_longer(u32 characters, Span<u32> bits) const {
  if (characters < kLengths) return strike(longer_[characters], bits);
  for (const u32 token : longest_) {
    if (!is_longer(token, characters)) break;
    Fuel::spend(1);
    clear_bit(bits.data, token);
  }
}

void Sieve::strike(const std::vector<u32>& tokens, Span<u32> bits) const {
  Fuel::spend(bits.size / 32);
  for (u32 word = 0; word < bits.size; ++word) bits.data[word] &= ~tokens[word];
}

}  // namespace maskwright
