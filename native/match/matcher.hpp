// One reply in progress: its tokens, the position after each, and its budget.
#pragma once

#include "match/masker.hpp"

namespace maskwright {

class Matcher {
 public:
  Matcher(std::shared_ptr<const Program> program, std::shared_ptr<Vocabulary> vocabulary,
          std::optional<std::int64_t> max_tokens);
  // A fork.
  explicit Matcher(Matcher& other);

  u32 mask_words() const { return (vocabulary_->trie->size + 31) / 32; }

  void fill_mask(Span<u32> row);
  // `rows` has one more row than the draft has tokens.
  std::size_t fill_draft_masks(const std::vector<std::int64_t>& draft, const std::vector<Span<u32>>& rows);
  bool accept(std::int64_t token);
  bool grammar_allows(std::int64_t token);
  void rollback(std::int64_t count);
  bool can_stop();
  bool is_stopped();
  std::vector<u32> tokens();
  std::vector<u32> forced_tokens();

 private:
  struct Step {
    const Step* before;
    Position position;
    u32 token, count;
    u32 along;  // how far the reply has followed the witness; kInfinite once it has left it
    bool stopped;
  };

  // Holds the frames and steps of a matcher and its forks. It only grows, so a matcher that finds it too large, or its
  // store full, replays its tokens into a new one.
  struct Workspace {
    Workspace(std::shared_ptr<const Program> program, std::shared_ptr<Store> store, bool with_costs)
        : parser(std::move(program), std::move(store), with_costs), masker(parser) {}

    std::mutex mutex;
    Parser parser;
    Masker masker;
    std::size_t arena_ceiling = 0, store_ceiling = 0;
    // What `accept` needs of the last mask under a budget: for which step it was, and the mask if it was tight.
    const Step* masked = nullptr;
    std::vector<u32> tight_mask;
  };

  // A whole reply in fewer tokens than the costs promise, because its tokens straddle leaves.
  struct Witness {
    std::string text;
    std::vector<u32> fewest;  // tokens, from each offset on
  };

  template <class Work>
  auto locked(Work work);
  void move_in(const std::vector<u32>& tokens);
  void plan(std::int64_t max_tokens);

  static std::vector<u32> tokens(const Step& last);
  bool is_unspaced(const Step& step) const { return !step.count && vocabulary_->trie->drops_leading_space; }
  const Step* after(Workspace& workspace, const Step& step, std::int64_t token) const;
  const Step* after_within_budget(const Step& step, std::int64_t token);
  void fill(const Step& step, Span<u32> row);
  std::string forced_bytes();

  std::shared_ptr<const Program> program_;
  std::shared_ptr<Vocabulary> vocabulary_;
  u32 max_tokens_ = kInfinite;
  std::shared_ptr<const Witness> witness_;

  std::mutex mutex_;
  std::shared_ptr<Workspace> workspace_;
  const Step* step_ = nullptr;
};

}  // namespace maskwright
