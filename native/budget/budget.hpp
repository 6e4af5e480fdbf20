// Which tokens still fit: in a reply's `max_tokens`, and in the counted nodes that it is inside.
//
// A token fits if a way to finish after it is known that does. Those ways depend on the grammar and the vocabulary
// alone. They are not the shortest, so the one after a token need not be the rest of the one before it. Where no token
// fits for that reason, the way that let the reply come here is spelled out as a *witness*, and followed.
#pragma once

#include "budget/frame_costs.hpp"
#include "parse/parser.hpp"

namespace maskwright {

// Tokens that may follow the current one, without the stop token. Below zero, nothing fits.
using Room = i64;
constexpr Room kUnlimited = INT64_MAX;

// Lock: the workspace's mutex. What it is given must outlive it. With kUnlimited room, and outside counted nodes,
// everything fits; the masker does not ask then, and a matcher that is always so has no budget at all.
class Budget {
 public:
  Budget(Parser& parser, Pricer& pricer, const Costs& costs);

  // Of a position that has read nothing.
  u32 cost_of_start(const Position& start) { return frame_costs_.of(start.ended); }
  // What is left for a leaf that this frame follows.
  Room before(Frame* frame, Room room) { return room == kUnlimited ? room : room - frame_costs_.of(frame); }
  // What is left for the position inside a counted node or an item.
  Room inside(const Thread& thread, Room room);

  // The definition. The questions below give the same answers for many tokens at once.
  bool fits(const Position& position, Room room);

  // Adds the sets of the tokens that fit, of those inside the split of a terminal or a free key. Returns the bytes
  // with which one that does not might yet fit, by leaving the terminal there.
  ByteSet add_fitting(const Exits& from, const Thread& thread, const Split& split, Room room, Vector<TokenSet>& sets);
  // True only if every text of a words or key thread fits, from any place in it.
  bool all_words_fit(const Thread& thread, Room room);
  bool words_fit(const Thread& thread, Range range, Room room) {
    return fitting_word(thread, range, room) != kInfinite;
  }
  // True only if a free key fits wherever it stands on a taken one.
  bool all_taken_fit(const Thread& thread, Room room);

  // The tokens of a leaf, after which the position fits in what is left of `room` + 1. Empty if there is none.
  // The position has begun its next token.
  Vector<u32> witness(const Position& position, Room room);

 private:
  struct Candidates;

  bool fits(const Thread& thread, Room room);
  // The first of the range that fits, or kInfinite.
  u32 fitting_word(const Thread& thread, Range range, Room room);
  Room room_for_leaf(const Thread& thread, u64 outcome, Room room);
  Room least_room_for_leaf(const Thread& thread, Room room);

  // taken.cpp
  bool free_key(const Thread& thread, Room room, bool thorough, Bytes* text);
  // The bytes that make an item new and let it end within `room`, which is for the item alone.
  std::optional<Bytes> new_item(const Thread& item, Room room);
  u32 cost_of_new_item(Frame& item_frame);
  Bytes spare_item(const Thread& item, Room room);

  // witness.cpp
  void offer(const Position& position, Room room, Candidates& candidates);
  void offer(const Thread& thread, Room room, Candidates& candidates);
  void offer_item(const Thread& item, Room room, Candidates& candidates);

  Parser& parser_;
  Frames& frames_;
  Pricer& pricer_;
  const Costs& costs_;
  TokenWeights weights_;
  FrameCosts frame_costs_;
};

}  // namespace maskwright
