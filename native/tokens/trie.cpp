#include "tokens/trie.hpp"

namespace maskwright {
namespace {

struct Character {
  Groups group;
  u32 length;
};

// The first character of a token's remainder. One that the token cuts short counts as its least completion.
Character first_character(std::string_view text) {
  static const std::vector<Groups> ascii = [] {
    std::vector<Groups> groups;
    for (u32 code = 0; code < 0x80; ++code) groups.push_back(group_of(code));
    return groups;
  }();
  const u8 lead = text[0];
  if (lead < 0x80) return {ascii[lead], 1};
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

void append_utf8(std::string& text, u32 code) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += char(more ? (0xFF80 >> more) | code >> 6 * more : code);
  for (int i = more - 1; i >= 0; --i) text += char(0x80 | (code >> 6 * i & 0x3F));
}

}  // namespace

Trie::Trie(const std::vector<std::string_view>& tokens, const std::vector<u32>& control_ids,
           const std::vector<u32>& stops, u32 size, bool drops_leading_space)
    : size(size), drops_leading_space(drops_leading_space) {
  require(size > 0 && size <= kHuge, "a vocabulary's size must be from 1 to 2147483647");
  for (u32 stop : stops) {
    if (stop < size && !is_stop(stop)) stop_ids.push_back(stop);
  }
  const u32 count = u32(std::min<std::size_t>(tokens.size(), size));
  std::vector<bool> is_control(count);
  for (u32 control : control_ids) {
    if (control < count) is_control[control] = true;
  }
  everything.resize((count + 31) / 32);
  offsets_.push_back(0);
  for (u32 token = 0; token < count; ++token) {
    const std::string_view text = tokens[token];
    require(text.size() <= kLongestToken, "a token may be at most 4096 bytes long");
    if (text.empty() || is_stop(token)) {
    } else if (is_control[token]) {
      require(controls_.size() < kControlCount, "a vocabulary may have at most 262144 control tokens");
      const u32 number = controls_.emplace(text, kFirstControl + controls_.size()).first->second - kFirstControl;
      spellings_ += {'\xFF', char(0x80 | number >> 12), char(0x80 | (number >> 6 & 63)), char(0x80 | (number & 63))};
      longest_control_ = std::max(longest_control_, text.size());
    } else if (text.find('\xFF') == text.npos) {
      spellings_ += text;
    }
    require(spellings_.size() < kHuge, "the tokens of a vocabulary may hold at most 2 GB");
    offsets_.push_back(u32(spellings_.size()));
    if (spelling(token).empty()) continue;
    order.push_back(token);
    set_bit(everything.data(), token);
    longest = std::max(longest, u32(spelling(token).size()));
  }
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

  auto list = [&](const void* identity, const u8* first_bytes, const u32* members, u32 first, u32 length) {
    Exits exits{identity, first_bytes, members, first, length, {}};
    for (u32 i = 0; i < length; ++i) exits.byte_set.add(first_bytes[i]);
    return exits;
  };
  start = list(&start, bytes.data() + 1, nullptr, 1, nodes[0].children);
  const u32 space = child(0, ' ');
  for (u32 byte = 0; byte < 256; ++byte) {
    for (u32 node : {byte == ' ' ? 0 : child(0, byte), space ? child(space, byte) : 0}) {
      if (node) unspaced_nodes_.push_back(node), unspaced_bytes_.push_back(byte);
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
  nodes[node].children = std::uint16_t(nodes.size() - first_child);
  for (u32 i = 0; i < nodes[node].children; ++i) grow(first_child + i, depth + 1);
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
    std::uint16_t characters = 0;
    for (std::string_view rest = spelling(order[at]).substr(offset); !rest.empty(); ++characters) {
      const Character character = first_character(rest);
      node.groups |= character.group;
      rest.remove_prefix(character.length);
    }
    node.characters = std::max(node.characters, characters);
  }
}

std::vector<u32> Trie::fewest_tokens(std::string_view text) const {
  std::vector<u32> fewest(text.size() + 1, kInfinite);
  fewest.back() = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    each_prefix(text.substr(at),
                [&](u32 length, auto) { fewest[at] = std::min(fewest[at], plus(1, fewest[at + length])); });
  }
  return fewest;
}

std::vector<u32> Trie::split_markup(const std::vector<u32>& code_points) const {
  std::vector<u32> symbols;
  for (std::size_t at = 0; at < code_points.size();) {
    std::size_t next = at + 1;
    symbols.push_back(code_points[at]);
    std::string text;
    for (std::size_t end = at; end < code_points.size() && text.size() < longest_control_; ++end) {
      append_utf8(text, code_points[end]);
      if (auto control = controls_.find(text); control != controls_.end())
        symbols.back() = control->second, next = end + 1;
    }
    at = next;
  }
  return symbols;
}

}  // namespace maskwright
