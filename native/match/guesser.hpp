// Guesses the next tokens of a reply, as a draft for the model to verify.
//
// It walks on from the reply's position, a byte at a time. Where the grammar leaves a choice it takes the likeliest,
// by the grammar's own odds and the reply's habits, until the text as a whole is too unlikely. That text is cut into
// tokens, and each is put to the workspace, which has the last word on what is legal.
//
// It reads the reply only when it is asked for a guess, so filling and accepting cost what they would without it.
#pragma once

#include "match/cutter.hpp"
#include "match/habits.hpp"
#include "match/workspace.hpp"

namespace maskwright {

// Lock: its matcher's mutex, and during a guess the workspace's too.
class Guesser {
 public:
  static constexpr double kUsualChance = 0.4;

  explicit Guesser(const std::shared_ptr<Workspace>& workspace);

  // Whether all that it has read is the start of this history.
  bool follows(const std::shared_ptr<Workspace>& workspace, const History& history) const;
  // It has fuel of its own, and gives what it has when that runs out: no reply fails for having been guessed at.
  std::vector<u32> guess(Workspace& workspace, const History& history, u32 most, float least_chance);

 private:
  class Walk;

  void catch_up(Parser& parser, Outlook& outlook, const History& history);
  void read_token(Parser& parser, Outlook& outlook, const History& history);

  const std::weak_ptr<Workspace> workspace_;
  const History* read_ = nullptr;  // in that workspace
  Trail trail_;
  Layout layout_;
  Habits habits_;
  Cutter cutter_;
};

}  // namespace maskwright
