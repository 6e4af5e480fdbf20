// What the header's opaque types hold. No lock: each is immutable, or locks itself.
#pragma once

#include "c/arguments.hpp"
#include "c/compiler.hpp"
#include "match/matcher.hpp"

struct mw_compiler {
  maskwright::c::Compiler compiler;
};

struct mw_vocabulary {
  std::shared_ptr<maskwright::Vocabulary> shared;
};

struct mw_grammar {
  std::shared_ptr<const maskwright::c::Loaded> loaded;
};

struct mw_matcher {
  maskwright::Matcher matcher;
};
