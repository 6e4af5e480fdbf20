// Guesses the next tokens of a reply, as a draft for the model to verify.
//
// It reads the reply only when it is asked for a guess, so filling and accepting cost what they would without it. Each
// token of its forecast is put to the workspace, which has the last word on what is legal.
#pragma once

#include "guess/forecast.hpp"
#include "match/workspace.hpp"

namespace maskwright {

// Lock: its matcher's mutex, and during a guess the workspace's too.
class Guesser {
 public:
  static constexpr double kUsualChance = 0.3;

  explicit Guesser(const std::shared_ptr<Workspace>& workspace);

  // Whether all that it has read is the start of this history.
  bool follows(const std::shared_ptr<Workspace>& workspace, const History& history) const;
  // It has fuel of its own, and gives what it has when that runs out: no reply fails for having been guessed at.
  std::vector<u32> guess(Workspace& workspace, const History& history, u32 most, float least_chance);

 private:
  void catch_up(Parser& parser, Outlook& outlook, const History& history);
  void read_token(Parser& parser, Outlook& outlook, const History& history);

  const std::weak_ptr<Workspace> workspace_;
  const History* read_ = nullptr;  // in that workspace
  Manner manner_;
};

}  // namespace maskwright
