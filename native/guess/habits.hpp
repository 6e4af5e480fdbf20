// What a reply has chosen so far wherever the grammar left it a choice, so that it can be expected to do so again.
//
// A choice is remembered under a few contexts, from the vaguest to the most exact. Two hang on the key that the reply
// is under, so the next item is expected to have the keys of the last, and values as long or the same. How far each
// context is trusted depends on the kind of choice, and on how often it has been right in this reply.
#pragma once

#include "guess/trail.hpp"

namespace maskwright {

// No lock: it has one owner.
class Habits {
 public:
  void learn(const Trail& trail, const Outlook& outlook, u8 byte);
  // Moves the odds towards what was chosen before. They then add up to 1.
  void sway(const Trail& trail, const Outlook& outlook, Odds& odds) const;

 private:
  enum Context { kLength, kLastBytes, kKeyAndLength, kSinceKey, kContexts };
  enum Kind { kKey, kMarkup, kWord, kValueStart, kInWord, kAfterWord, kDigit, kKinds };

  // The last two outcomes in one context, the latest first.
  struct Outcomes {
    u8 bytes[2], counts[2];

    void add(u8 byte);
  };
  // Of the times that a context's only outcome so far was put to the test.
  struct Record {
    u32 right = 0, wrong = 0;
  };

  // 0 for a context that does not apply.
  static std::array<u64, kContexts> keys_of(const Trail& trail, const Outlook& outlook);
  static Kind kind_of(const Trail& trail, const Outlook& outlook, u8 expected);
  // So many sightings weigh as much as the grammar's odds and all vaguer contexts.
  float doubt(u32 context, Kind kind) const;

  Recall<Outcomes, 4096> outcomes_;
  Record records_[kContexts][kKinds];
};

}  // namespace maskwright
