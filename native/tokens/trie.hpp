// The tokens of a vocabulary, as an immutable trie over their spellings.
//
// An ordinary token is spelled by its bytes. A control token is spelled by 0xFF and three continuation bytes that
// hold its number, so to the automata it is one more character. UTF-8 has no 0xFF, so ordinary tokens that hold one
// are left out, and no text can pass for a control token.
#pragma once

#include <unordered_map>

#include "text/groups.hpp"

namespace maskwright {

struct TrieNode {
  Groups groups = 0;  // of the characters from this node's byte down
  u32 first_child = 0;
  u32 begin = 0, own_end = 0, end = 0;  // in `Trie::order`: the tokens that end here, then those below
  u32 token = 0;                        // `order[begin]`, which saves a cache miss
  std::uint16_t children = 0;
  std::uint16_t characters = 0;  // the most, from this node's byte down
};

// Subtrees, sorted by their first byte, whose tokens have been read up to that byte.
struct Exits {
  const void* identity = nullptr;
  const u8* bytes = nullptr;
  const u32* nodes = nullptr;  // if null, the nodes are consecutive from `first`
  u32 first = 0, count = 0;
  ByteSet byte_set;

  u32 node(u32 index) const { return nodes ? nodes[index] : first + index; }

  template <class Visit>
  void each_with(u8 byte, Visit visit) const {
    if (!byte_set.has(byte)) return;
    auto found = static_cast<const u8*>(std::memchr(bytes, byte, count));
    if (!found) return;
    for (u32 index = u32(found - bytes); index < count && bytes[index] == byte; ++index) visit(node(index));
  }
};

class Trie {
 public:
  static constexpr u32 kLongestToken = 4096;  // walks recurse once per byte

  Trie(const std::vector<std::string_view>& tokens, const std::vector<u32>& control_ids,
       const std::vector<u32>& stop_ids, u32 size, bool drops_leading_space);
  Trie(const Trie&) = delete;

  std::string_view spelling(u32 token) const {
    if (token >= offsets_.size() - 1) return {};
    return std::string_view(spellings_).substr(offsets_[token], offsets_[token + 1] - offsets_[token]);
  }
  bool is_stop(u32 token) const { return std::find(stop_ids.begin(), stop_ids.end(), token) != stop_ids.end(); }

  Exits below(u32 node) const {
    const TrieNode& parent = nodes[node];
    return {&parent, bytes.data() + parent.first_child, nullptr, parent.first_child, parent.children, ByteSet::all()};
  }
  // The child for a byte, or 0.
  u32 child(u32 node, u8 byte) const {
    const u8* first = bytes.data() + nodes[node].first_child;
    const void* found = std::memchr(first, byte, nodes[node].children);
    return found ? u32(static_cast<const u8*>(found) - bytes.data()) : 0;
  }
  Span<const u32> own_tokens(u32 node) const {
    const u32 count = nodes[node].own_end - nodes[node].begin;
    return {count == 1 ? &nodes[node].token : order.data() + nodes[node].begin, count};
  }

  // Calls `visit(length, tokens)` for each prefix of `text` that is a token.
  template <class Visit>
  void each_prefix(std::string_view text, Visit visit) const {
    u32 node = 0;
    for (u32 length = 1; length <= text.size() && (node = child(node, text[length - 1])); ++length) {
      if (own_tokens(node).size) visit(length, own_tokens(node));
    }
  }

  // For each offset up to the text's length, the fewest tokens that spell the rest.
  std::vector<u32> fewest_tokens(std::string_view text) const;

  // Code points, with the longest control token that starts at each place replaced by its symbol.
  std::vector<u32> split_markup(const std::vector<u32>& code_points) const;

  std::vector<TrieNode> nodes;
  std::vector<u8> bytes;        // of each node
  std::vector<u32> order;       // token ids, by spelling
  std::vector<u32> everything;  // the same ids, as bits
  std::vector<u32> stop_ids;
  u32 size;         // of the logits
  u32 longest = 1;  // token, in bytes
  bool drops_leading_space;
  Exits start;     // every token
  Exits unspaced;  // every token of more than a space, less one leading space

 private:
  void grow(u32 node, u32 depth);
  void summarise(u32 node, u32 depth);

  std::string spellings_;
  std::vector<u32> offsets_;
  std::unordered_map<std::string, u32> controls_;  // text to symbol
  std::size_t longest_control_ = 0;
  std::vector<u32> unspaced_nodes_;
  std::vector<u8> unspaced_bytes_;
};

}  // namespace maskwright
