// What each node of a program costs in tokens.
//
// A cost is the length of a known match whose tokens do not straddle leaves, so costs add up.
#pragma once

#include "budget/pricer.hpp"
#include "parse/free_keys.hpp"
#include "parse/weights.hpp"

namespace maskwright {

// No lock: it is immutable. It depends on no store.
class Costs {
 public:
  // Unless `whole`, only counted nodes and their parts are priced.
  Costs(const Program& program, Store& store, Pricer& pricer, const Stops& stops, bool whole);

  // Of a text from some byte on.
  u32 rest_of_text(u32 text, u32 depth) const { return rests_[text_starts_[text] + depth]; }
  // Of a sequence from some item on.
  u32 rest_of_sequence(const Node& node, u32 index) const { return rests_[sequence_starts_[node.id] + index]; }

  Vector<u32> nodes;
  // By node: the most that a words or key thread can cost beyond its frame, or kInfinite if that is unknown.
  Vector<u32> detours;
  Vector<u32> lightest_keys;  // see `Weights`

 private:
  void price_texts(const Node& node, const Speller& speller);
  void price_sequence(const Node& node);
  void price_members(const Node& node);

  Vector<u32> rests_;
  Vector<std::size_t> text_starts_, sequence_starts_;
};

// Lock: that of its owner. What it is given must outlive it.
class TokenWeights final : public Weights {
 public:
  TokenWeights(const Costs& costs, Store& store, Pricer& pricer, const Stops& stops);

  u32 of_leaf(const Node& node) override;
  u32 of_text(u32 text) override { return costs_.rest_of_text(text, 0); }
  u32 of_free_key(const Node& node, const Progress& progress, u64 among) override {
    return pricer_.cost_among(free_key_start(automaton_, node, progress), among);
  }
  u32 of_counted(const Node& node) override;

 private:
  const State* start(const Node& terminal) { return automaton_.start(*terminal.pattern, terminal.escaped); }

  const Costs& costs_;
  Automaton& automaton_;
  Pricer& pricer_;
  const Stops& stops_;
};

}  // namespace maskwright
