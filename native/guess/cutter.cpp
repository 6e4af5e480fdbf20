#include "guess/cutter.hpp"

#include "guess/layout.hpp"

namespace maskwright {
namespace {

constexpr std::size_t kLongestMerged = 32;  // bytes
constexpr std::size_t kBytesBeyond = 5;     // the longest token that a text starts with, which may still move the cut

bool is_mark(u8 byte) { return !is_letter(byte) && !is_digit(byte) && !is_blank(byte) && byte != kControlLead; }
bool is_break(u8 byte) { return byte == '\n' || byte == '\r'; }

}  // namespace

Cutter::Cutter(const Trie& trie, const Stops& stops)
    : trie_(trie), stops_(stops), marks_take_breaks_(token_at(node_of(0, ",\n")) != kNoToken) {}

// The most bytes that the first token can have: a run of blanks less the space that goes with what follows, a run of
// marks and line breaks, or a run of letters or digits with one byte before it.
std::size_t Cutter::first_word(std::string_view text) const {
  auto run = [&](std::size_t from, auto belongs) {
    return std::size_t(std::find_if_not(text.begin() + from, text.end(), belongs) - text.begin());
  };
  if (u8(text[0]) == kControlLead) return text.size();
  const std::size_t blanks = run(0, is_blank);
  if (blanks == text.size() || (blanks && marks_take_breaks_ && is_break(text[blanks - 1]))) return blanks;
  if (blanks > 1 || is_break(text[0])) return std::max<std::size_t>(blanks - 1, 1);
  if (is_digit(text[blanks])) return run(blanks, is_digit);
  const std::size_t marks = run(blanks, is_mark);
  const bool leads_letters = marks <= 1 && marks < text.size() && is_letter(text[marks]);
  return leads_letters ? run(marks, is_letter) : run(marks, is_break);
}

// A byte's own token comes after its fallback token, where a vocabulary has both.
u32 Cutter::token_at(u32 node) const {
  const Span<const u32> tokens = trie_.own_tokens(node);
  return node && tokens.size && !stops_.has(tokens[tokens.size - 1]) ? tokens[tokens.size - 1] : kNoToken;
}

u32 Cutter::node_of(u32 node, std::string_view text) const {
  Fuel::spend(text.size());
  for (const u8 byte : text) {
    if (!(node = trie_.child(node, byte))) break;
  }
  return node;
}

std::size_t Cutter::reach(std::string_view text) const {
  std::size_t length = 0;
  for (u32 node = 0; length < text.size() && (node = trie_.child(node, text[length]));) ++length;
  Fuel::spend(length);
  return length + kBytesBeyond;
}

bool Cutter::would_absorb(u32 token, u8 byte) const {
  const u32 node = node_of(0, trie_.spelling(token));
  return node && token_at(trie_.child(node, byte)) != kNoToken;
}

u32 Cutter::first_by_merging(std::string_view word) const {
  struct Part {
    u32 begin, node;
    u32 merged_node, merged_token;  // with the next part
  };
  std::array<Part, kLongestMerged + 2> parts;
  u32 count = u32(word.size());
  auto find_merged = [&](u32 at) {
    Part& part = parts[at];
    const bool has_next = part.node && at + 1 < count;
    const u32 begin = parts[at + 1].begin;
    part.merged_node = has_next ? node_of(part.node, word.substr(begin, parts[at + 2].begin - begin)) : 0;
    part.merged_token = token_at(part.merged_node);
  };
  for (u32 at = 0; at <= count; ++at) parts[at] = {at, at < count ? trie_.child(0, word[at]) : 0, 0, kNoToken};
  for (u32 at = 0; at < count; ++at) find_merged(at);
  for (;;) {
    auto is_earlier = [](const Part& a, const Part& b) { return a.merged_token < b.merged_token; };
    const u32 at = u32(std::min_element(parts.begin(), parts.begin() + count, is_earlier) - parts.begin());
    if (parts[at].merged_token == kNoToken) return token_at(parts[0].node);
    parts[at].node = parts[at].merged_node;
    std::copy(parts.begin() + at + 2, parts.begin() + count + 1, parts.begin() + at + 1);
    --count;
    find_merged(at);
    if (at) find_merged(at - 1);
  }
}

u32 Cutter::first_token(u32 before, std::string_view text) const {
  const std::size_t word = first_word(text);
  u32 remembered = kNoToken, longest = kNoToken, longest_length = 0;
  trie_.each_prefix(text, [&](u32 length, Span<const u32> tokens) {
    for (const u32 token : tokens) {
      if (stops_.has(token)) continue;
      if (length <= word) {
        longest = token;
        longest_length = length;
      }
      const u32* follower = followers_.find(key_of(before, token));
      if (!follower) continue;
      const std::string_view expected = trie_.spelling(*follower), rest = text.substr(length, expected.size());
      if (!rest.empty() && expected.substr(0, rest.size()) == rest) remembered = token;
    }
  });
  if (remembered != kNoToken) return remembered;
  const bool has_letters = is_letter(text[word - 1]) && u8(text[0]) != kControlLead;
  if (longest_length == word || longest_length == 1 || !has_letters) return longest;
  const u32 merged = first_by_merging(text.substr(0, std::min(word, kLongestMerged)));
  return merged == kNoToken ? longest : merged;
}

}  // namespace maskwright
