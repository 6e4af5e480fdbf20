// How far a members node has come: which keys are written, and so which may come next.
#pragma once

#include "parse/program.hpp"

namespace maskwright {

// The bytes of a free key or a distinct item so far, the last first.
struct Text {
  const Text* before;
  u8 byte;
};

Bytes bytes_of(const Text* text);

// The free keys or distinct items that have been written, as a trie that shares its unchanged parts with the trie
// before.
struct Seen {
  Span<u8> bytes;
  Span<const Seen*> children;
  u32 longest = 0;  // key below here
  bool ends = false;

  const Seen* child(u8 byte) const {
    const u8* found = std::find(bytes.begin(), bytes.end(), byte);
    return found == bytes.end() ? nullptr : children[found - bytes.begin()];
  }
  static const Seen* with(const Seen* root, const Text* text, Arena& arena);
};

// The keys that a free key must not become, of those that start as it does: the declared ones, and those seen.
struct Taken {
  Range declared;
  const Seen* seen = nullptr;

  bool empty() const { return declared.empty() && !seen; }
  bool ends(const Words& words) const { return words.ends(declared) || (seen && seen->ends); }
  Taken narrow(const Words& words, u8 byte) const {
    return {declared.empty() ? declared : words.narrow(declared, byte), seen ? seen->child(byte) : nullptr};
  }

  // Calls `visit(byte, taken)` for each way on.
  template <class Visit>
  void each_branch(const Words& words, Visit visit) const {
    ByteSet done;
    words.each_branch(declared, [&](u8 byte, Range range) {
      done.add(byte);
      visit(byte, Taken{range, seen ? seen->child(byte) : nullptr});
    });
    for (u32 i = 0; seen && i < seen->bytes.size; ++i) {
      if (!done.has(seen->bytes[i])) visit(seen->bytes[i], Taken{{}, seen->children[i]});
    }
  }
};

// Whatever it allows next leaves a way to close: the missing keys still fit, and the least count stays in reach.
// No lock: it is immutable once a frame holds it.
class Progress {
 public:
  explicit Progress(const Node& node);

  bool can_close() const { return missing() == 0 && count_ >= node_->least && clauses_hold(); }
  bool is_first() const { return count_ == 0; }
  // The declared keys that may come next, as bits, or null if there are none.
  const u32* allowed_keys(Arena& arena) const;
  bool allows_extra(u32 index) const;

  // The values that an allowed key may have. Only in a clause are there several.
  Vector<const Node*> values(u32 key) const;
  Progress after_key(u32 key, const Node* value, Arena& arena) const;
  // Without the key's text. Until `remember` gives it, the result does not know all keys that are taken.
  Progress after_extra(u32 index, Arena& arena) const;
  void remember(const Text* text, const Progress& before, Arena& arena);

  bool knows_taken() const { return knows_taken_; }
  // What the next free key must sort after, if `has_floor`.
  bool has_floor() const { return members().ascending && used_; }
  const Text* floor() const { return last_key_; }
  Taken taken() const { return {node_->words.all(), seen_}; }

 private:
  friend class Closing;

  const Members& members() const { return *node_->members; }
  u32 missing() const { return missing_keys_ + missing_extras_; }
  bool has_room() const { return u64(count_) + missing() < node_->most; }
  bool is_open(u32 key) const { return members().position_of[key] >= position_ && has_bit(open_, key); }
  u32 left(u32 extra) const { return members().extras[extra].capacity - (used_ ? used_[extra] : 0); }
  // That it may count on to reach the least count.
  u64 extras_left() const;

  // clauses.cpp
  bool is_in_clause(u32 key) const { return members().seats.size && members().seats[key].clause != kInfinite; }
  u64 cases(u32 clause) const { return cases_ ? cases_[clause] : members().clauses[clause].possible; }
  Vector<u64> cases_before(u32 key) const;
  bool skip(u32 key, Vector<u64>& cases) const;
  bool clauses_hold() const;
  void forbid_by_clauses(Span<u32> allowed) const;

  const Node* node_;
  const u32* open_;             // bits: possible keys, less those written in any order
  const u32* used_ = nullptr;   // by extra
  const u64* cases_ = nullptr;  // by clause: those that the members so far agree with
  const Seen* seen_ = nullptr;
  const Text* last_key_ = nullptr;
  u32 position_ = 0;  // ordered: the first that may still come
  u32 count_ = 0, missing_keys_, missing_extras_ = 0;
  bool knows_taken_ = true;
};

}  // namespace maskwright
