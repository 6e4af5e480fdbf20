// A grammar as bytes that are the same on every platform. docs/stored-grammars.md describes them.
//
// This file checks the container. What it holds is then checked by `Pattern` and `Program`, like all code.
#pragma once

#include <array>

#include "parse/program.hpp"

namespace maskwright {

// Raise it in each release that changes the layout, adds a kind or gives code a new meaning. Keep reading the older
// ones.
constexpr u32 kStoredVersion = 1;

// A keyword that a compile dropped: its pointer, its name and the reason. The core only carries them.
using Relaxed = std::array<std::string, 3>;

// No lock: it is immutable.
struct Stored {
  std::shared_ptr<const Source> source;
  std::vector<Relaxed> relaxed;
};

std::string to_bytes(const Source& source, const std::vector<Relaxed>& relaxed);

// Time and memory are in proportion to the bytes. Those of `limits` that are not 0 take the place of the stored ones.
Stored from_bytes(std::string_view bytes, const Limits& limits = {});

}  // namespace maskwright
