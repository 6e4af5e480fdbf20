#include "match/row.hpp"

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define MASKWRIGHT_WIDE __attribute__((target_clones("avx2", "default")))
#else
#define MASKWRIGHT_WIDE
#endif

namespace maskwright {
namespace {

constexpr std::size_t kWordsPerStep = 128;

MASKWRIGHT_WIDE void unite(u32* row, const u32* a, const u32* b, std::size_t words) {
  for (std::size_t i = 0; i < words; ++i) row[i] = a[i] | b[i];
}

MASKWRIGHT_WIDE void add_to(u32* row, const u32* bits, std::size_t words) {
  for (std::size_t i = 0; i < words; ++i) row[i] |= bits[i];
}

}  // namespace

void Row::start(Span<u32> words) {
  words_ = words;
  is_written_ = has_additions_ = false;
  dense_.clear();
  dense_written_ = 0;
  sparse_.clear();
}

void Row::add(const TokenSet& tokens) {
  if (tokens.words.empty()) return;
  has_additions_ = true;
  if (!tokens.dense) return sparse_.push_back(tokens.words);
  if (dense_.size() > 16) Fuel::spend(dense_.size() / 16);
  if (std::find(dense_.begin(), dense_.end(), tokens.words.data) == dense_.end()) dense_.push_back(tokens.words.data);
}

void Row::write() {
  const std::size_t words = dense_.empty() ? 0 : trie_.everything.size();
  u32* row = words_.data;
  if (!std::exchange(is_written_, true)) {
    if (dense_.size() == 1) std::memcpy(row, dense_[0], words * sizeof(u32));
    if (dense_.size() > 1) unite(row, dense_[0], dense_[1], words);
    std::memset(row + words, 0, (words_.size - words) * sizeof(u32));
    dense_written_ = std::min<std::size_t>(dense_.size(), 2);
  }
  for (; dense_written_ < dense_.size(); ++dense_written_) {
    Fuel::spend(words / kWordsPerStep);
    add_to(row, dense_[dense_written_], words);
  }
  u64 count = 0;
  for (const Span<const u32>& tokens : sparse_) {
    for (const u32 token : tokens) set_bit(row, token);
    count += tokens.size;
  }
  sparse_.clear();
  Fuel::spend(count / 8);
}

bool Row::has_all(const Exits& exits) const {
  assert(is_written_);
  u64 count = 0;
  bool found_all = true;
  for (u32 i = 0; i < exits.count && found_all; ++i) {
    const TrieNode& node = trie_.nodes[exits.node(i)];
    count += 4;
    for (u32 at = node.begin; at < node.end && found_all; ++at, ++count)
      found_all = has_bit(words_.data, trie_.order[at]);
  }
  Fuel::spend(2 + count / 4);
  return found_all;
}

}  // namespace maskwright
