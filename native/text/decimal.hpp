// Numerals whose value lies in an interval and is a multiple of a modulus, but of none of some multiples of that.
//
// Values are scaled to integers, and both bounds are themselves such values. A prefix is then summed up by its length,
// its remainder, and how it compares with the same digits of each bound. For a given total length its completions
// form an interval, which holds a bound, lies outside the bounds, or lies inside them and holds a multiple if it is
// wide enough. So liveness needs no search and no long arithmetic.
#pragma once

#include <optional>

#include "base/memory.hpp"
#include "base/reader.hpp"

namespace maskwright {

class Decimal {
 public:
  struct Prefix {
    u32 whole = 0;                          // digits before the point
    u32 places = kInfinite;                 // digits after it; kInfinite before the point
    u32 is_zero = 0;                        // the whole part is "0", which no digit may follow
    u32 against_low = 1, against_high = 1;  // 0 below, 1 equal, 2 above
    u32 remainder_low = 0, remainder_high = 0;

    static Prefix of(Span<const u32> numbers);
  };
  static constexpr u32 kPrefixSize = sizeof(Prefix) / sizeof(u32);

  // Checks a record of `size` numbers, and returns what the constructor takes.
  static std::vector<u32> read(Reader& reader, u32 size);
  // Changes such numbers to leave out the multiples of another decimal's modulus.
  static void avoid(std::vector<u32>& numbers, const Decimal& other);
  explicit Decimal(Span<const u32> numbers);

  std::optional<Prefix> next(Prefix prefix, u32 symbol) const;
  bool is_complete(const Prefix& prefix) const;
  // Characters that will do to complete it; some next character lowers this. kInfinite if there is no completion.
  u32 distance(const Prefix& prefix) const;
  // Those characters, for a prefix that has a completion.
  Bytes completion(const Prefix& prefix) const;
  // Once only the number of digits matters, how many more may come before the point, or after it if it is written.
  std::optional<std::pair<u32, u32>> free_digits(const Prefix& prefix) const;
  std::pair<u32, u32> places() const { return {least_places_, most_places_}; }
  u32 longest() const { return high_.size + most_places_ + 2; }

 private:
  void check_bounds() const;
  u32 digits_read(const Prefix& prefix) const;
  u64 shifted(const Prefix& prefix, u32 zeros) const;
  bool reaches(const Prefix& prefix, u32 whole) const;
  u32 fewest_whole_digits(const Prefix& prefix) const;
  u32 fraction_left(const Prefix& prefix) const;
  u64 first_admitted(u64 start, u64 width) const;
  bool admits(u64 remainder) const;

  u64 modulus_, period_;  // remainders are by the period, which every modulus divides
  u32 scale_, least_places_, most_places_;
  Span<const u32> low_, high_;
  Span<const u32> avoided_;  // moduli, in halves
};

}  // namespace maskwright
