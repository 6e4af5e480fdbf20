// What the grammar lets come next at one position, and how likely each byte is by the grammar alone.
#pragma once

#include "guess/layout.hpp"
#include "guess/odds.hpp"
#include "parse/parser.hpp"

namespace maskwright {

// Lock: the workspace's mutex. It lasts for one call, and is turned from one position to the next.
class Outlook {
 public:
  explicit Outlook(Parser& parser) : parser_(parser) {}

  void look(const Position& position);
  // `ending` is the chance that a value which could end here does.
  void weigh(float ending, Odds& odds);
  // The whole token that may come next, if there is just one.
  std::optional<u32> only_token() const;
  // Whether a free gap may come before this byte.
  bool has_gap_before(u8 byte) const { return has_gap && !going_on.has(byte); }

  // None of these holds the blanks of a gap.
  ByteSet bytes;            // that may come next
  ByteSet named;            // those that are in no wide class, or close one
  ByteSet in_key;           // those that a key can take
  ByteSet in_text;          // those that a key, a word or a free text can take
  ByteSet going_on;         // those that go on with a name or a number
  bool has_choice = false;  // among bytes
  bool has_gap = false;
  bool has_wide = false;
  bool has_declared_key = false;
  bool can_stop = false;

 private:
  // A leaf that can read the next byte.
  struct Lead {
    const Thread* thread;
    ByteSet first;
    bool has_begun;
    bool is_wide;
    u8 quote;  // that closes a wide one, or 0
  };
  struct Ranked {
    u32 key;
    float weight;
  };

  void add(const Position& position, bool is_outermost);
  void add(const Closure& closure, bool is_outermost);
  void add(const Thread& thread, bool has_begun);
  void look_in_terminal(Lead& lead);

  // priors.cpp
  void rank_keys(const Frame& key_frame);
  float odds_of_member(const Frame& key_frame);
  float weight_of_words(const Thread& thread, Range range);
  float weight_of_terminal(const Thread& thread);
  float weight_of_ending(const Lead& lead, float ending);

  Parser& parser_;
  Vector<Lead> leads_;
  Vector<const Node*> token_sets_;
  const Frame* ranked_frame_ = nullptr;
  Vector<Ranked> ranked_;  // the likeliest keys of that frame
};

}  // namespace maskwright
