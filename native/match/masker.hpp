// Builds one row of a mask.
//
// Each thread splits the tokens that reach it, and hands the remainders of those that leave it to the threads that its
// frame starts. Words walk the trie themselves. Splits know nothing of taken keys, so the few tokens that may run into
// one are marked as doubtful, and the parser decides them last. It decides all tokens if the splits grow too many.
#pragma once

#include "parse/parser.hpp"

namespace maskwright {

class Masker {
 public:
  explicit Masker(Parser& parser) : parser_(parser), trie_(parser.terminals.trie) {}

  // Writes all words of `row`. A token is allowed if the cost after it is at most `room`, which may be kInfinite.
  // `unspaced`: tokens lose a leading space. Returns whether any token is allowed.
  bool fill(const Position& position, u32 room, bool unspaced, Span<u32> row);
  // Whether `room` may have taken a token from the last row.
  bool was_tight() const { return tight_; }

 private:
  void visit(const Exits& exits, const Closure& closure);
  void visit(const Exits& exits, const Thread& thread);
  void visit_terminal(const Exits& exits, State* state, Frame* after);
  void visit_extra(const Exits& exits, const Thread& thread);
  void visit_words(const Exits& exits, const Thread& thread, Range range, bool priced);
  void visit_word_node(u32 node, const Thread& thread, Range range, bool priced);
  void doubt_taken(const Exits& exits, const Thread& thread, State* state, const Taken& taken, bool priced);
  void doubt(u32 begin, u32 end);
  bool has_spare(State* state, u32 after) const;

  bool write(Span<u32> row);
  void decide(const Position& position, bool unspaced, u32* row);

  Parser& parser_;
  const Trie& trie_;
  u32 room_ = kInfinite;
  u64 round_ = 0, visits_ = 0, most_visits_ = 0;
  bool tight_ = false;
  std::vector<const u32*> dense_;
  std::vector<Span<const u32>> sparse_;
  std::vector<std::pair<u32, u32>> doubtful_;  // ranges of `Trie::order`
};

}  // namespace maskwright
