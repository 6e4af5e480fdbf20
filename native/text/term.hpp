// A regular term over symbols: what it is, what follows from that, and what has been worked out about it since.
#pragma once

#include "text/partition.hpp"

namespace maskwright {

struct Term;
struct State;

// What follows from a term's structure alone. It is the same in every store, whatever that has seen.
struct Facts {
  u64 skeleton = 0;  // a hash that leaves out the counts of repeats
  bool nullable = false;
  bool plain = true;            // holds nothing whose matches must be searched for
  bool has_control = false;     // a match may hold a control token
  bool narrow = true;           // each of its sets holds a character of one byte that needs no escape
  bool has_long_least = false;  // holds a repeat whose least count is past the longest token
  bool has_long_most = false;   // holds a greatest count past the longest token

  // Lengths, in symbols. Every match is from `lower` to `upper` long. One is `shortest` long, and every live
  // derivative has one within `reach`. Those two are kInfinite where only a search could tell.
  u32 lower = 0, upper = 0, shortest = 0, reach = 0;

  Groups alphabet = 0;  // every character of every match is in one of these
  Groups singles = 0;   // each character of these is a match
  Groups safe = 0;      // any run of these, up to `safe_length`, is live
  u32 safe_length = 0;
};

// A term that no single token can tell from another, provided that its matches need not be longer than `most`.
struct Clamped {
  const Term* term;
  u32 most;
};

// What has been worked out about a term. It saves time, and no answer may depend on what it holds. No lock.
struct TermCache {
  static constexpr u32 kUnsearched = kInfinite - 1;

  // The length of some match; kInfinite if there is none. It changes only from kUnsearched.
  mutable std::atomic<u32> match_length{kUnsearched};
  Lazy<const Partition> partition;
  Lazy<const Lazy<const Term>> derivatives;  // an array, by class
  Lazy<const Clamped> clamped;
  Lazy<const State> states[2];  // plain and escaped
};

// No lock: it is immutable but for its cache.
struct Term {
  enum Kind : u8 {
    kNothing,
    kEmpty,
    kChars,    // numbers: inclusive ranges
    kConcat,   // parts: a head that is no concat, and a tail
    kUnion,    // parts: sorted by hash; none is a union
    kRepeat,   // numbers: least, most
    kMeet,     // parts: required, then excluded; numbers: least length, most length, how many are required
    kJoint,    // parts: a table, then atoms. Each row of the table is a meet of some atoms; this is their union.
    kNumeral,  // parts: a table with a `Decimal`; numbers: a `Decimal::Prefix`
    kTable,    // numbers that all derivatives of a term share; it matches nothing itself
  };
  using Parts = Span<const Term* const>;

  u64 hash = 0;  // of the structure, so that no order depends on which term was made first
  Kind kind = kNothing;
  Parts parts;
  Span<const u32> numbers;
  Facts facts;
  TermCache cache;

  const Term* head() const { return parts[0]; }
  const Term* tail() const { return parts[1]; }
  u32 least() const { return numbers[0]; }
  u32 most() const { return numbers[1]; }
  Parts required() const { return {parts.data, numbers[2]}; }
  Parts excluded() const { return parts.from(numbers[2]); }
  Span<const u32> table() const { return parts[0]->numbers; }
  Parts atoms() const { return parts.from(1); }

  u32 match_length() const { return cache.match_length.load(std::memory_order_relaxed); }
  bool is_unsearched() const { return match_length() == TermCache::kUnsearched; }
};

// A row of a `Term::kJoint`: the atoms that must match and those that must not, as bits.
struct AtomMeet {
  static constexpr u32 kNumbers = 4, kMostAtoms = 64;

  u64 required, excluded;

  static u32 count(Span<const u32> table) { return table.size / kNumbers; }
  static AtomMeet at(Span<const u32> table, u32 index) {
    return {from_halves(&table[index * kNumbers]), from_halves(&table[index * kNumbers + 2])};
  }
  bool holds(u64 outcome) const { return !(required & ~outcome) && !(excluded & outcome); }
};

// The atoms that match the empty text, as bits. 0 for a term that is not joint.
u64 outcome_of(const Term& term);

// Fills in the facts of a new term, and its match length unless that needs a search.
void measure(Term& term, const Term* any_text, u32 longest_token);

// Any run of the groups that is no longer than `length` leaves a term live, with a match within `reach`.
struct SafeRun {
  Groups groups = 0;
  u32 length = 0, reach = 0;
};

// That of its facts, or one that outgrows what the term excludes.
SafeRun safe_run(const Term& term);

// For debugging, in a notation like that of regular expressions. Long terms are cut short.
std::string describe(const Term& term);

}  // namespace maskwright
