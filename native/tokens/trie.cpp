#include "tokens/trie.hpp"

#include "base/workers.hpp"

namespace maskwright {
namespace {

struct Character {
  Groups group;
  u32 length;
};

// The first character of a token's remainder. One that the token cuts short counts as its least completion.
Character first_character(std::string_view text) {
  const u8 lead = text[0];
  if (lead < 0x80) return {group_of(lead), 1};
  if (lead < 0xC2 || lead > 0xF4) return {kNotText, 1};
  const u32 length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4, least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  u32 code = lead & (0x7F >> length);
  for (u32 i = 1; i < length; ++i) {
    if (i < text.size() && (text[i] & 0xC0) != 0x80) return {kNotText, 1};
    code = code << 6 | (i < text.size() ? text[i] & 0x3F : 0);
  }
  if (code < least && text.size() > 1) return {kNotText, 1};
  return {group_of(std::max(code, least)), u32(std::min<std::size_t>(length, text.size()))};
}

// A stop token that is no control token can still be named, unless it is as common in text as a blank or a letter.
bool can_be_named(std::string_view text) { return text.size() > 1 && text.find_first_not_of(" \t\n\r") != text.npos; }

std::vector<bool> as_flags(const std::vector<u32>& ids, u32 count) {
  std::vector<bool> flags(count);
  for (const u32 id : ids) {
    if (id < count) flags[id] = true;
  }
  return flags;
}

}  // namespace

Trie::Trie(const std::vector<std::string_view>& tokens, const std::vector<u32>& control_ids,
           const std::vector<u32>& stop_ids, u32 size, bool drops_leading_space)
    : size(size), drops_leading_space(drops_leading_space) {
  require(size > 0 && size <= kHuge, "a vocabulary's size must be from 1 to 2147483647");
  const u32 count = u32(std::min<std::size_t>(tokens.size(), size));
  const std::vector<bool> controls = as_flags(control_ids, count), stops = as_flags(stop_ids, count);
  everything.resize(words_for(count));
  offsets_.push_back(0);
  for (u32 token = 0; token < count; ++token) add_token(tokens[token], controls[token], stops[token]);
  std::stable_sort(order.begin(), order.end(), [&](u32 a, u32 b) { return spelling(a) < spelling(b); });

  std::size_t node_count = 1;
  std::string_view previous;
  for (u32 token : order) {
    const std::string_view text = spelling(token);
    node_count += text.end() - std::mismatch(text.begin(), text.end(), previous.begin(), previous.end()).first;
    previous = text;
  }
  nodes.reserve(node_count);
  nodes.emplace_back().end = u32(order.size());
  bytes.push_back(0);
  grow(0, 0);
  list_first_tokens();
}

void Trie::add_token(std::string_view text, bool is_control, bool is_stop) {
  require(text.size() <= kLongestToken, "a token may be at most 4096 bytes long");
  const u32 token = u32(offsets_.size() - 1);
  if (!text.empty()) {
    if (existing.empty() || existing.back().end != token) existing.push_back({token, token});
    ++existing.back().end;
    if (is_control || (is_stop && can_be_named(text))) {
      Bytes spelled;
      append_symbol(spelled, alphabet.add_control(text, is_stop), false);
      spellings_ += spelled;
    } else if (!is_stop && text.find(char(kControlLead)) == text.npos) {
      spellings_ += text;
    }
  }
  require(spellings_.size() < kHuge, "the tokens of a vocabulary may hold at most 2 GB");
  offsets_.push_back(u32(spellings_.size()));
  if (spelling(token).empty()) return;
  order.push_back(token);
  set_bit(everything.data(), token);
  alphabet.longest_token = std::max(alphabet.longest_token, u32(spelling(token).size()));
}

void Trie::list_first_tokens() {
  auto list = [&](const void* identity, const u8* first_bytes, const u32* members, u32 first, u32 length) {
    Exits exits{identity, first_bytes, members, first, length, {}};
    for (u32 i = 0; i < length; ++i) exits.byte_set.add(first_bytes[i]);
    return exits;
  };
  start = list(&start, bytes.data() + 1, nullptr, 1, nodes[0].children);
  const u32 space = child(0, ' ');
  for (u32 byte = 0; byte < 256; ++byte) {
    for (u32 node : {byte == ' ' ? 0 : child(0, byte), space ? child(space, byte) : 0}) {
      if (!node) continue;
      unspaced_nodes_.push_back(node);
      unspaced_bytes_.push_back(byte);
    }
  }
  unspaced = list(&unspaced, unspaced_bytes_.data(), unspaced_nodes_.data(), 0, u32(unspaced_nodes_.size()));
}

// Siblings are consecutive, so that a walk rules most of them out from `bytes` alone.
void Trie::grow(u32 node, u32 depth) {
  const u32 end = nodes[node].end, first_child = u32(nodes.size());
  u32 at = nodes[node].begin;
  while (at < end && spelling(order[at]).size() == depth) ++at;
  nodes[node].own_end = at;
  while (at < end) {
    const u8 byte = spelling(order[at])[depth];
    nodes.emplace_back().begin = at;
    nodes.back().token = order[at];
    while (at < end && u8(spelling(order[at])[depth]) == byte) ++at;
    nodes.back().end = at;
    bytes.push_back(byte);
  }
  nodes[node].first_child = first_child;
  nodes[node].children = u16(nodes.size() - first_child);
  for (u32 i = 0; i < nodes[node].children; ++i) deeper([&] { grow(first_child + i, depth + 1); });
  if (depth) summarise(node, depth - 1);
}

void Trie::summarise(u32 index, u32 offset) {
  TrieNode& node = nodes[index];
  if (bytes[index] < 0x80) {
    for (u32 i = 0; i < node.children; ++i) {
      node.groups |= nodes[node.first_child + i].groups;
      node.characters = std::max(node.characters, nodes[node.first_child + i].characters);
    }
    node.groups |= first_character(spelling(order[node.begin]).substr(offset)).group;
    ++node.characters;
    return;
  }
  for (u32 at = node.begin; at < node.end && !(node.groups & kNotText); ++at) {
    u16 characters = 0;
    for (std::string_view rest = spelling(order[at]).substr(offset); !rest.empty(); ++characters) {
      const Character character = first_character(rest);
      node.groups |= character.group;
      rest.remove_prefix(character.length);
    }
    node.characters = std::max(node.characters, characters);
  }
}

u32 Trie::symbol(u32 token) const {
  assert(is_control(token));
  u32 number = 0;
  for (const char byte : spelling(token).substr(1)) number = number << 6 | (byte & 0x3F);
  return kFirstControl + number;
}

Vector<u32> Trie::named(std::string_view name) const {
  Vector<u32> found;
  auto add = [&](u32 length, Span<const u32> tokens) {
    if (length == name.size()) found.insert(found.end(), tokens.begin(), tokens.end());
  };
  each_prefix(name, add);
  each_control_prefix(name, add);
  return found;
}

}  // namespace maskwright
