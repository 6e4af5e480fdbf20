// Groups: a fixed, coarse partition of the code points, so that a set of characters fits in one word.
//
// The trie knows which groups occur below each node, and a term knows groups that it can read any run of. Where the
// first is within the second, a walk takes the whole subtree unseen.
#pragma once

#include "base/numbers.hpp"

namespace maskwright {

using Groups = u64;

// Symbols are the code points, then the control tokens.
constexpr u32 kFirstControl = 0x110000;
constexpr u32 kControlCount = 1 << 18;

// Bytes that are no character's: in no term's groups.
constexpr Groups kNotText = Groups(1) << 63;

Groups group_of(u32 code_point);

// The groups that lie wholly inside sorted inclusive ranges (first, last, first, last, ...).
Groups groups_within(const u32* ranges, std::size_t size);

// Those that share a symbol with the ranges. A control token is in kNotText.
Groups groups_meeting(const u32* ranges, std::size_t size);

extern const Groups kEscapedGroups;  // what a JSON string cannot hold as it is
extern const Groups kAsciiGroups;
extern const Groups kLowercaseGroup;  // g to z, which most tokens hold

}  // namespace maskwright
