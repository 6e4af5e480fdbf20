// One reply in progress: its history, its allowance of work, and the workspace that it lives in.
//
// A call that throws leaves the matcher where it was.
#pragma once

#include "match/guesser.hpp"

namespace maskwright {

// Lock: `mutex_` guards all of it, and is taken before a workspace's. A home is replaced under the PublishLock too, so
// that a forked child never finds half of one.
class Matcher {
 public:
  static constexpr u64 kBytesPerToken = 64;  // for the steps that a plain text earns; reading it makes no masks

  // A compile that walks a grammar lends its own allowance, which must outlive the matcher. Tokens then earn nothing.
  Matcher(const Grammar& grammar, std::shared_ptr<Vocabulary> vocabulary, std::optional<i64> max_tokens,
          const std::optional<std::vector<i64>>& stop_ids, Allowance* borrowed = nullptr);
  // A fork. It borrows no allowance.
  explicit Matcher(Matcher& other);

  u32 mask_words() const { return words_for(vocabulary_->trie->size); }
  const std::vector<u32>& stop_ids() const { return tailored_->stops->ids(); }

  void fill_mask(Span<u32> row);
  // `rows` has one more row than the draft has tokens.
  std::size_t fill_draft_masks(const std::vector<i64>& draft, const std::vector<Span<u32>>& rows);
  bool accept(i64 token);
  // Takes each byte as the token of that id, up to the first that is refused. Returns how many were taken.
  std::size_t accept_bytes(std::string_view bytes);
  bool grammar_allows(i64 token);
  void rollback(i64 count);
  // From here on the reply is complete within `left` more tokens, its stop token included. Rolling back a token
  // restores the budget that it was taken under.
  void set_tokens_left(i64 left);
  bool can_stop();
  bool is_stopped();
  std::vector<u32> tokens();
  std::vector<u32> forced_tokens(u32 held_back = 0);
  // Each is legal after those before it, and at least so likely to be the model's own.
  std::vector<u32> guess_tokens(i64 most, double least_chance);
  std::string dump();

 private:
  struct Home {
    std::shared_ptr<Workspace> workspace;
    const History* history = nullptr;
  };

  template <class Work>
  auto call(u64 earned, Work work);
  bool take(i64 token, u64 earned);
  static void replace(Home& home, Home other);
  void move_on(bool at_once);
  bool replay(bool at_once);

  const std::shared_ptr<Vocabulary> vocabulary_;
  std::shared_ptr<const Tailored> tailored_;

  CallMutex mutex_;
  Allowance allowance_;
  Allowance* const borrowed_ = nullptr;
  bool has_budget_;          // or has had one
  bool has_earned_ = false;  // for the next token, by its mask
  Home home_;
  Home next_home_;                    // while it moves: a new workspace, and how far the replay has come
  std::unique_ptr<Guesser> guesser_;  // from the first guess on
};

}  // namespace maskwright
