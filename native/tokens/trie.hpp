// The tokens of a vocabulary, as an immutable trie over their spellings.
//
// An ordinary token is spelled by its bytes, and a control token as its symbol (see alphabet.hpp). Ordinary tokens that
// hold a byte 0xFF are left out. A stop token is never text: it is a control token, or has no spelling.
#pragma once

#include <cstring>

#include "text/alphabet.hpp"

namespace maskwright {

struct TrieNode {
  Groups groups = 0;  // of the characters from this node's byte down
  u32 first_child = 0;
  u32 begin = 0, own_end = 0, end = 0;  // in `Trie::order`: the tokens that end here, then those below
  u32 token = 0;                        // `order[begin]`, which saves a cache miss
  u16 children = 0;
  u16 characters = 0;  // the most, from this node's byte down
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

  // Calls `visit(byte, node)` for those that start with one of the bytes.
  template <class Visit>
  void each_among(const ByteSet& wanted, Visit visit) const {
    Fuel::spend(1 + count / 8);
    for (u32 index = 0; index < count; ++index) {
      if (wanted.has(bytes[index])) visit(bytes[index], node(index));
    }
  }
};

// Token ids from `begin` to just before `end`.
struct IdRange {
  u32 begin, end;
};

// No lock: it is immutable.
class Trie {
 public:
  static constexpr u32 kLongestToken = 4096;

  Trie(const std::vector<std::string_view>& tokens, const std::vector<u32>& control_ids,
       const std::vector<u32>& stop_ids, u32 size, bool drops_leading_space);
  Trie(const Trie&) = delete;

  std::string_view spelling(u32 token) const {
    if (token >= offsets_.size() - 1) return {};
    return std::string_view(spellings_).substr(offsets_[token], offsets_[token + 1] - offsets_[token]);
  }
  bool is_control(u32 token) const { return spelling(token).substr(0, 1) == "\xFF"; }
  bool is_text(u32 token) const { return !spelling(token).empty() && !is_control(token); }
  // The symbol of a control token.
  u32 symbol(u32 token) const;
  // The tokens whose bytes are these, ordinary or control.
  Vector<u32> named(std::string_view name) const;

  Exits below(u32 node) const {
    const TrieNode& parent = nodes[node];
    return {&parent, bytes.data() + parent.first_child, nullptr, parent.first_child, parent.children, kAllBytes};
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
    u32 node = 0, length = 0;
    while (length < text.size() && (node = child(node, text[length++]))) {
      if (own_tokens(node).size) visit(length, own_tokens(node));
    }
    Fuel::spend(length);
  }

  // Likewise for control tokens, by their letters.
  template <class Visit>
  void each_control_prefix(std::string_view text, Visit visit) const {
    alphabet.each_prefix(text, [&](u32 length, u32 symbol) {
      Bytes spelled;
      append_symbol(spelled, symbol, false);
      each_prefix(spelled, [&](u32, Span<const u32> tokens) { visit(length, tokens); });
    });
  }

  Alphabet alphabet;
  std::vector<TrieNode> nodes;
  std::vector<u8> bytes;          // of each node
  std::vector<u32> order;         // token ids, by spelling
  std::vector<u32> everything;    // the same ids, as bits
  std::vector<IdRange> existing;  // the tokens that have bytes, whether or not they have a spelling
  u32 size;                       // of the logits
  bool drops_leading_space;
  Exits start;     // every token
  Exits unspaced;  // every token of more than a space, less one leading space

 private:
  void add_token(std::string_view text, bool is_control, bool is_stop);
  void list_first_tokens();
  void grow(u32 node, u32 depth);
  void summarise(u32 node, u32 depth);

  std::string spellings_;
  std::vector<u32> offsets_;
  std::vector<u32> unspaced_nodes_;
  std::vector<u8> unspaced_bytes_;
};

}  // namespace maskwright
