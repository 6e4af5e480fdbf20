// Regular terms over symbols, interned by structure, and their Brzozowski derivatives.
//
// Every term that leaves this class is live (it matches something) or is `nothing`. Most are live by construction.
// A meet can be empty without looking so, and is searched once, when it is made.
#pragma once

#include "text/decimal.hpp"
#include "text/partition.hpp"
#include "text/pattern.hpp"
#include "tokens/trie.hpp"

namespace maskwright {

struct State;

struct Term {
  enum Kind : u8 {
    kNothing,
    kEmpty,
    kChars,    // numbers: inclusive ranges
    kConcat,   // parts: a head that is no concat, and a tail
    kUnion,    // parts: sorted by id; none is a union
    kRepeat,   // numbers: least, most
    kMeet,     // parts: required, then excluded; numbers: least length, most length, how many are required
    kBounds,   // numbers: a `Decimal`; only ever the part of a numeral
    kNumeral,  // numbers: a `Decimal::Prefix`
  };

  u64 hash = 0;
  u64 skeleton = 0;  // a hash that leaves out the counts of repeats
  Kind kind = kNothing;
  bool nullable = false;
  bool unresolved = false;  // a meet that has not been searched
  bool plain = true;        // holds no meet that needs a search
  bool has_control = false;
  bool narrow = true;           // each of its sets holds a character of one byte that needs no escape
  bool has_long_least = false;  // holds a least count past the longest token, or a meet with any
  bool has_long_most = false;   // holds a greatest count past the longest token
  u32 id = 0;
  Span<Term*> parts;
  Span<const u32> numbers;

  // Lengths, in symbols. Every match is from `lower` to `upper` long. One is at most `shortest` long, and if the
  // term is plain and that is not 0, some derivative has a smaller `shortest`. Every live derivative has a match within
  // `reach`.
  u32 lower = 0, upper = 0, shortest = 0, reach = 0;

  Groups singles = 0;  // each character of these is a match
  Groups safe = 0;     // any run of these, up to `safe_length`, is live
  u32 safe_length = 0;

  u64 walked = 0;  // by which derivative last

  // Made on first use.
  Partition* partition = nullptr;
  Term** derivatives = nullptr;  // by class
  Term* clamped = nullptr;
  u32 explored_reach = 0;  // where `reach` is not known
  State* states[2] = {};   // plain and escaped

  u32 least() const { return numbers[0]; }
  u32 most() const { return numbers[1]; }
  Span<Term*> required() const { return {parts.data, numbers[2]}; }
  Span<Term*> excluded() const { return {parts.data + numbers[2], parts.size - numbers[2]}; }
};

class Terms {
 public:
  Terms(Arena& arena, const Trie& trie);

  // Starts an operation, which may search this many states at a time and grow the arena by this many bytes.
  void allow(u32 search_states, std::size_t bytes);
  u32 search_states() const { return search_states_; }
  void check_growth() const;

  Term* bind(const Pattern& pattern);
  Partition* partition(Term* term);
  // The derivative by a class of the term's partition.
  Term* derive(Term* term, u32 symbol_class);
  // A term that no single token can tell from this one, with long counts cut short so that more terms are equal.
  Term* clamp(Term* term);

  u32 reach_without_most(Term* term) { return explored_reach(clamp(term)); }

  Term* nothing() const { return nothing_; }
  Term* empty() const { return empty_; }

 private:
  using List = std::vector<Term*>;

  // terms.cpp
  void spend(std::size_t parts);
  Term* intern(Term::Kind kind, Span<Term* const> parts, Span<const u32> numbers);
  void measure(Term& term) const;
  void measure_meet(Term& term) const;
  Term* chars(const std::vector<u32>& ranges);
  Term* concat(Term* head, Term* tail);
  Term* concat(const List& parts);
  Term* either(List parts);
  Term* repeat(Term* part, u32 least, u32 most);
  Term* unresolved_meet(List required, List excluded, u32 least, u32 most);
  Term* numeral(Term* bounds, const Decimal::Prefix& prefix);
  Term* bind(const Pattern::Record& record, List parts);

  // derivatives.cpp
  Term* derive_symbol(Term* term, u32 symbol) { return derive(term, partition(term)->class_of(symbol)); }
  Term* unresolved_derivative(Term* term, u32 symbol_class);
  Term* compute_derivative(Term* term, u32 symbol);
  Term* resolve(Term* term);
  Term* without_most(Term* meet, u32 least);
  void resolve_by_unbounded(Term* meet);
  void search(Term* meet);
  u32 explored_reach(Term* term);

  Arena& arena_;
  const Trie& trie_;
  Partitions partitions_;
  Interner<Term> terms_;
  u32 count_ = 0;
  u64 walks_ = 0, work_ = 0;
  u32 search_states_ = 0;
  std::size_t ceiling_ = ~std::size_t(0);
  Term *nothing_, *empty_, *any_text_, *digit_;
  Partition* numeral_partition_;
};

}  // namespace maskwright
