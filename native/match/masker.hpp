// Builds one row of a mask, stop tokens aside.
//
// Each thread splits the tokens that reach it, and hands the remainders of those that leave it to the threads that its
// frame starts. Words walk the trie themselves. The decider has the last word on two kinds of token: the few that may
// run into a taken key or an earlier item, which splits know nothing of, and those that are left when the ways through
// splits grow too many.
#pragma once

#include "budget/budget.hpp"
#include "match/row.hpp"
#include "match/summaries.hpp"

namespace maskwright {

// Lock: the workspace's mutex. What it is given must outlive it.
class Masker {
 public:
  // Without a budget the room is always unlimited, and the program has no counts.
  Masker(Parser& parser, Budget* budget);

  // Writes all words of `row`. The position has begun its token. `unspaced`: tokens lose a leading space.
  // Returns true only if some token is allowed.
  bool fill(const Position& position, Room room, bool unspaced, Span<u32> row);

 private:
  // The whole reply, or the inside of a thread's node.
  struct Scope {
    Room room;
    const Thread* holder;
    const Scope* outer;
  };
  // Remainders of tokens, for the threads that a frame starts.
  struct Handover {
    const Exits* exits;  // if null, those below `node`
    u32 node;
    Frame* frame;
    const Scope* scope;
  };

  void summarise_handovers(const Scope& reply);
  void follow_unread_tokens();
  void follow_handovers();
  void follow(const Exits& exits, const Handover& handover);
  void visit(const Exits& exits, const Position& position, const Scope& scope);
  void visit(const Exits& exits, const Closure& closure, const Scope& scope);
  void visit(const Exits& exits, const Thread& thread, const Scope& scope);
  void visit_terminal(const Exits& exits, const Thread& thread, Frame* after, const Scope& scope);
  void visit_extra(const Exits& exits, const Thread& thread, const Scope& scope);
  void visit_words(const Exits& exits, const Thread& thread, Range range, bool priced, const Scope& scope);
  void visit_word_node(u32 node, const Thread& thread, Range range, bool priced, const Scope& scope);
  void doubt_taken(const Exits& exits, const Thread& thread, const State* state, const Taken& taken, bool priced,
                   const ByteSet& after_key);
  void doubt_seen(const Exits& exits, const Parser::ItemSpot& spot, bool priced);
  // Includes every byte that can follow the frame, in its scope or after it.
  const ByteSet& bytes_after(Frame* frame, const Scope& scope);
  // Hands the subtrees that start with one of the bytes to the decider.
  void leave_undecided(const Exits& exits, const ByteSet& bytes);

  Parser& parser_;
  Frames& frames_;
  Store& store_;
  const Trie& trie_;
  Budget* const budget_;

  Summariser summariser_;
  bool summarises_;
  u32 lost_tries_ = 0;
  Vector<Summariser::Arrival> arrivals_;
  Summariser::Passage passage_;

  const Exits* all_ = nullptr;
  Row row_;
  Vector<Handover> handovers_;
  Vector<TokenSet> fitting_;
  Vector<const Node*> whole_tokens_;
  Stretches undecided_;  // allowed if a split has said so, and otherwise if the decider does
  Stretches doubtful_;   // whatever a split has said
};

}  // namespace maskwright
