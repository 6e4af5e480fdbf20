// A table of fixed size for what a reply has done so far. A new key takes the place of any that shares its slot, so a
// long reply forgets, which costs at worst a guess.
#pragma once

#include <array>

#include "base/numbers.hpp"

namespace maskwright {

// Keys are hashes. No lock: it has one owner.
template <class Value, u32 kSlots>
class Recall {
 public:
  const Value* find(u64 key) const {
    const Slot& slot = slots_[key % kSlots];
    return slot.tag == tag_of(key) ? &slot.value : nullptr;
  }
  Value& operator[](u64 key) {
    Slot& slot = slots_[key % kSlots];
    if (slot.tag != tag_of(key)) slot = {tag_of(key), {}};
    return slot.value;
  }

 private:
  struct Slot {
    u32 tag = 0;
    Value value{};
  };
  static u32 tag_of(u64 key) { return u32(key >> 32) | 1; }

  std::array<Slot, kSlots> slots_{};
};

}  // namespace maskwright
