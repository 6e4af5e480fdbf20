// The likeliest tokens from one place in a reply on.
//
// It walks a byte at a time. Where the grammar leaves a choice it takes the likeliest, by the grammar's own odds and
// the reply's habits, until the text as a whole is too unlikely. It then goes a little further, to see where the
// tokens at the edge would end: one that straddles the edge is no part of the forecast.
#pragma once

#include "guess/cutter.hpp"
#include "guess/habits.hpp"

namespace maskwright {

// All that has been learnt from a reply so far.
struct Manner {
  Trail trail;
  Layout layout;
  Habits habits;
  Cutter cutter;
};

// Lock: the workspace's mutex. It lasts for one call. It knows nothing of budgets and counts.
class Forecast {
 public:
  // `last_token` is kNoToken at the start of a reply.
  Forecast(const Manner& manner, Parser& parser, Outlook& outlook, const Position& position, u32 last_token,
           float least_chance);

  // kNoToken at the end.
  u32 next_token();

 private:
  std::string_view uncut() const { return std::string_view(text_).substr(cut_); }
  u32 take_whole_token();
  // Adds a gap and a byte. Returns whether the walk can go on.
  bool step();
  Odds::Entry choose();
  u8 plainest_byte() const;
  float chance_of_ending() const;
  float commonness(u8 byte) const;
  float fit_with_last_token(u8 byte) const;
  bool is_ruled_out(u8 byte) const;
  bool add_gap(u8 next);
  bool append(std::string_view bytes, float chance);

  const Manner& manner_;
  Parser& parser_;
  Outlook& outlook_;
  const float least_chance_;
  Position position_;
  Trail trail_;
  u32 last_token_;
  Odds odds_;

  Bytes text_;
  std::size_t likely_ = 0;  // bytes of the text that are likely enough
  std::size_t cut_ = 0;     // bytes of the text that are in tokens
  float chance_ = 1;        // of the whole text
  bool can_go_on_ = true;
};

}  // namespace maskwright
