#include "budget/speller.hpp"

namespace maskwright {

Speller::Speller(const Trie& trie, const Stops& stops) : trie_(trie), stops_(stops) {
  for (u32 byte = 0; byte < 256; ++byte) {
    const u32 node = trie.child(0, byte);
    if (node && best_of(trie.own_tokens(node)).cost == 1) {
      single_bytes.add(byte);
      continue;
    }
    if (byte >= ' ' && byte < 0xC0 && byte != 0x7F) has_plain_bytes = false;
    if (byte < 0xC0 || (byte >= 0xC2 && byte <= 0xF4)) has_all_text_bytes = false;
  }
}

Speller::Offer Speller::best_of(Span<const u32> tokens) const {
  Offer best{0, kHuge};
  for (const u32 token : tokens) {
    const u32 cost = !stops_.has(token) ? 1 : trie_.is_control(token) ? 0 : kHuge;
    if (cost < best.cost) best = {token, cost};
  }
  return best;
}

Vector<u32> Speller::costs(std::string_view text) const {
  Vector<u32> rests(text.size() + 1, kHuge);
  rests.back() = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    trie_.each_prefix(text.substr(at), [&](u32 length, Span<const u32> tokens) {
      if (rests[at + length] < rests[at])
        rests[at] = std::min(rests[at], plus(best_of(tokens).cost, rests[at + length]));
    });
  }
  return rests;
}

Vector<u32> Speller::spell(std::string_view text) const {
  const Vector<u32> rests = costs(text);
  Vector<u32> spelled;
  for (std::size_t at = 0; at < text.size() && rests[at] != kHuge;) {
    u32 longest = 0;
    spelled.emplace_back();
    trie_.each_prefix(text.substr(at), [&](u32 length, Span<const u32> tokens) {
      const Offer offer = best_of(tokens);
      if (plus(offer.cost, rests[at + length]) != rests[at]) return;
      spelled.back() = offer.token;
      longest = length;
    });
    assert(longest);
    at += longest;
  }
  return spelled;
}

}  // namespace maskwright
