// Compiles through a few children, and remembers recent grammars.
#pragma once

#include <maskwright.h>

#include <atomic>

#include "c/child.hpp"
#include "match/grammar.hpp"
#include "parse/stored.hpp"

namespace maskwright::c {

// No lock: it is immutable, and a grammar locks itself.
struct Loaded {
  explicit Loaded(Stored given);

  const Stored stored;
  const Grammar grammar;
  std::vector<std::string> relaxed;  // as lines to show
};

// Throws MW_GRAMMAR_ERROR for bytes that are no grammar.
std::shared_ptr<const Loaded> load(std::string_view bytes, const Limits& limits = {});

// No lock: its parts lock themselves. A forked process gets new ones, and leaves the parent's alone.
class Compiler {
 public:
  explicit Compiler(const mw_compiler_options& options);
  ~Compiler();

  std::shared_ptr<const Loaded> compile(std::string_view kind, std::string_view spec, std::string_view options);
  // The answer `tokens`.
  Message read_tokenizer(std::string_view json);
  std::size_t pending() const;

 private:
  struct Parts;

  Parts& own_parts();

  const std::string python_;
  const u32 children_;
  const Milliseconds timeout_;
  const std::size_t cache_bytes_;
  std::atomic<Parts*> parts_;
};

}  // namespace maskwright::c
