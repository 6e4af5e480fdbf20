// What the grammar lets come next at one position, and how likely each byte is by the grammar alone.
#pragma once

#include "match/layout.hpp"
#include "parse/parser.hpp"

namespace maskwright {

// Weights of the bytes that may come next. Those of a class too wide to choose from share the entry `kWide`.
class Odds {
 public:
  static constexpr u32 kWide = 256;
  struct Entry {
    u32 byte;
    float weight;
  };

  void clear() { entries_.clear(); }
  void add(u32 byte, float weight);
  // Makes the weights add up to `total`.
  void scale_to(float total);
  // The likeliest that is not `kWide`, if there is one.
  Entry best() const;
  Span<Entry> entries() { return span_of(entries_); }

 private:
  Vector<Entry> entries_;
};

// Lock: the workspace's mutex. It lasts for one call, and is turned from one position to the next.
class Outlook {
 public:
  explicit Outlook(Parser& parser) : parser_(parser) {}

  void look(const Position& position);
  // `ending` is the chance that a value which could end here does.
  void weigh(float ending, Odds& odds);
  // The one whole token that may come next, if there is just one.
  std::optional<u32> only_token() const;
  // Stands for the choice that the reply has here.
  u64 signature() const;

  ByteSet bytes;     // that may come next, without those of a gap
  ByteSet named;     // of those, the ones that are in no wide class, or are singled out from it
  ByteSet in_key;    // the ones that are part of a key
  ByteSet in_text;   // the ones that are part of a key, a word or a free text
  ByteSet going_on;  // the ones that go on with a leaf which has begun
  u32 count = 0;     // of `bytes`
  bool has_gap = false;
  bool has_wide = false;
  bool can_stop = false;

 private:
  struct Lead {
    const Thread* thread;
    ByteSet first;
    bool has_begun;
    bool is_wide;
    bool follows_free_key;
  };
  struct Ranked {
    u32 key;
    float weight;
  };

  void add(const Position& position, bool is_outermost);
  void add(const Closure& closure, bool follows_free_key, bool is_outermost);
  void add(const Thread& thread, bool has_begun, bool follows_free_key);

  // odds.cpp
  void rank_keys(const Frame& key_frame);
  float odds_of_member(const Frame& key_frame);
  float weight_of_keys(const Thread& thread, Range range);
  float weight_of_terminal(const Lead& lead);

  Parser& parser_;
  Vector<Lead> leads_;
  Vector<const Node*> token_sets_;
  const Frame* ranked_frame_ = nullptr;
  Vector<Ranked> ranked_;  // the likeliest keys of that frame
};

}  // namespace maskwright
