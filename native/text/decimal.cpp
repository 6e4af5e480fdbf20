#include "text/decimal.hpp"

#include <cstring>
#include <numeric>

namespace maskwright {
namespace {

constexpr u64 kLargestModulus = 1'000'000'000'000'000'000;  // ten times it fits in 64 bits
constexpr u32 kMostDigits = 4000, kBelow = 0, kEqual = 1, kAbove = 2;

u32 compare(u32 before, Span<const u32> bound, u32 place, u32 digit) {
  if (place >= bound.size) return kAbove;
  return before != kEqual ? before : digit < bound[place] ? kBelow : digit == bound[place] ? kEqual : kAbove;
}

}  // namespace

Decimal::Prefix Decimal::Prefix::of(Span<const u32> numbers) {
  Prefix prefix;
  std::memcpy(static_cast<void*>(&prefix), numbers.data, sizeof prefix);
  return prefix;
}

std::vector<u32> Decimal::read(Reader& reader, u32 size) {
  const u64 modulus = reader.between(1, kLargestModulus);
  const u32 scale = reader.below(kMostDigits), least = reader.flag();
  const u32 most = u32(reader.between(std::max(scale, least), kMostDigits));
  const u32 low_size = u32(reader.between(scale + 1, kMostDigits));
  require(size >= 5 + 2 * low_size && size <= 2 * kMostDigits, "a decimal's bounds have the wrong size");
  std::vector<u32> numbers = {u32(modulus), u32(modulus >> 32), u32(modulus),       u32(modulus >> 32), scale, least,
                              most,         low_size,           size - 5 - low_size};
  while (numbers.size() < size + 4) numbers.push_back(reader.below(10));
  Decimal(span_of(numbers)).check_bounds();
  return numbers;
}

void Decimal::avoid(std::vector<u32>& numbers, const Decimal& other) {
  const u64 period = from_halves(&numbers[2]), factor = other.modulus_ / std::gcd(period, other.modulus_);
  require(factor <= kLargestModulus / period, "a decimal's moduli have too large a common multiple");
  numbers[2] = u32(period * factor), numbers[3] = u32(period * factor >> 32);
  numbers.insert(numbers.end(), {u32(other.modulus_), u32(other.modulus_ >> 32)});
  Decimal(span_of(numbers)).check_bounds();
}

// All that follows counts on the bounds being values themselves.
void Decimal::check_bounds() const {
  for (const Span<const u32> bound : {low_, high_}) {
    Fuel::spend(bound.size);
    u64 remainder = 0;
    for (const u32 digit : bound) remainder = (remainder * 10 + digit) % period_;
    const bool is_padded = bound.size > scale_ + 1 && bound[0] == 0;
    require(admits(remainder) && !is_padded, "a decimal's bounds are not among its values");
  }
  const bool is_reversed =
      low_.size == high_.size && std::lexicographical_compare(high_.begin(), high_.end(), low_.begin(), low_.end());
  require(!is_reversed, "a decimal's bounds are out of order");
}

Decimal::Decimal(Span<const u32> numbers)
    : modulus_(from_halves(numbers.data)),
      period_(from_halves(numbers.data + 2)),
      scale_(numbers[4]),
      least_places_(numbers[5]),
      most_places_(numbers[6]),
      low_{numbers.data + 9, numbers[7]},
      high_{low_.end(), numbers[8]},
      avoided_{high_.end(), u32(numbers.end() - high_.end())} {}

bool Decimal::admits(u64 remainder) const {
  Fuel::spend(1 + avoided_.size);
  for (u32 at = 0; at < avoided_.size; at += 2) {
    if (remainder % from_halves(&avoided_[at]) == 0) return false;
  }
  return remainder % modulus_ == 0;
}

u32 Decimal::digits_read(const Prefix& prefix) const {
  return prefix.whole + (prefix.places == kInfinite ? 0 : std::min(prefix.places, scale_));
}

// The remainder of the prefix with zeros appended.
u64 Decimal::shifted(const Prefix& prefix, u32 zeros) const {
  u64 remainder = prefix.remainder_low | u64(prefix.remainder_high) << 32;
  if (remainder) Fuel::spend(zeros);
  for (; zeros && remainder; --zeros) remainder = remainder * 10 % period_;
  return remainder;
}

std::optional<Decimal::Prefix> Decimal::next(Prefix prefix, u32 symbol) const {
  const bool past_point = prefix.places != kInfinite;
  if (symbol == '.') {
    if (past_point || !prefix.whole || !most_places_) return {};
    prefix.places = 0;
  } else {
    const u32 digit = symbol - '0', place = digits_read(prefix);
    if (digit > 9 || (past_point ? prefix.places == most_places_ : prefix.is_zero)) return {};
    if (past_point && prefix.places >= scale_) {
      if (digit) return {};
    } else {
      const u64 remainder = (shifted(prefix, 1) + digit) % period_;
      prefix.remainder_low = u32(remainder), prefix.remainder_high = u32(remainder >> 32);
      prefix.against_low = compare(prefix.against_low, low_, place, digit);
      prefix.against_high = compare(prefix.against_high, high_, place, digit);
      prefix.is_zero = !place && !digit;
    }
    ++(past_point ? prefix.places : prefix.whole);
  }
  if (distance(prefix) == kInfinite) return {};
  return prefix;
}

// Whether the prefix has a completion with this many digits before the point.
bool Decimal::reaches(const Prefix& prefix, u32 whole) const {
  const u32 length = whole + scale_, free = length - digits_read(prefix);
  if (length < low_.size || length > high_.size) return false;
  if (length == low_.size && prefix.against_low != kAbove) return prefix.against_low == kEqual;
  if (length == high_.size && prefix.against_high != kBelow) return prefix.against_high == kEqual;
  u64 width = 1;
  for (u32 i = 0; i < free && width < period_; ++i) width *= 10;
  if (width >= period_) return true;
  return first_admitted(shifted(prefix, free), width) < width;
}

// The least offset from `start` that gives a value, or at least `width` if none below that does.
u64 Decimal::first_admitted(u64 start, u64 width) const {
  u64 offset = (modulus_ - start % modulus_) % modulus_;
  while (offset < width && !admits(start + offset)) offset += modulus_;
  return offset;
}

bool Decimal::is_complete(const Prefix& prefix) const {
  const u32 length = prefix.whole + scale_, read = digits_read(prefix);
  if (!prefix.whole || (prefix.places == kInfinite ? least_places_ : !prefix.places)) return false;
  if (length < low_.size || length > high_.size || (length == high_.size && prefix.against_high == kAbove))
    return false;
  if (length == low_.size && prefix.against_low != kAbove) {
    if (prefix.against_low == kBelow || std::any_of(low_.data + read, low_.end(), [](u32 digit) { return digit; }))
      return false;
  }
  return admits(shifted(prefix, length - read));
}

// Before the point, in all. kInfinite if there is no completion.
u32 Decimal::fewest_whole_digits(const Prefix& prefix) const {
  const bool is_fixed = prefix.places != kInfinite || prefix.is_zero;
  const u32 last = is_fixed ? prefix.whole : high_.size - scale_;
  for (u32 whole = std::max(prefix.whole, low_.size - scale_); whole <= last; ++whole) {
    Fuel::spend(2);
    if (reaches(prefix, whole)) return whole;
  }
  return kInfinite;
}

// The characters from the point on that a completion still writes.
u32 Decimal::fraction_left(const Prefix& prefix) const {
  const bool past_point = prefix.places != kInfinite;
  const u32 places = std::max({scale_, least_places_, u32(past_point)});
  return past_point ? shortfall(places, prefix.places) : places + (places > 0);
}

u32 Decimal::distance(const Prefix& prefix) const {
  if (is_complete(prefix)) return 0;
  const u32 whole = fewest_whole_digits(prefix);
  return whole == kInfinite ? kInfinite : whole - prefix.whole + fraction_left(prefix);
}

// It takes the same cases as `reaches`.
Bytes Decimal::completion(const Prefix& prefix) const {
  if (is_complete(prefix)) return {};
  const u32 whole = fewest_whole_digits(prefix);
  const u32 length = whole + scale_, read = digits_read(prefix);
  const bool is_low = length == low_.size && prefix.against_low == kEqual;
  const bool is_high = length == high_.size && prefix.against_high == kEqual;
  Bytes text(length - read, '0');
  if (is_low || is_high) {
    for (u32 at = read; at < length; ++at) text[at - read] += char((is_low ? low_ : high_)[at]);
  } else {
    u64 offset = first_admitted(shifted(prefix, length - read), period_);
    for (std::size_t at = text.size(); at > 0; offset /= 10) text[--at] += char(offset % 10);
  }
  const u32 before_point = whole - prefix.whole, fraction = fraction_left(prefix);
  if (prefix.places == kInfinite && fraction) text.insert(before_point, 1, '.');
  text.resize(before_point + fraction, '0');
  return text;
}

std::optional<std::pair<u32, u32>> Decimal::free_digits(const Prefix& prefix) const {
  if (!prefix.whole || period_ != 1 || scale_ != most_places_) return {};
  const u32 length = prefix.whole + scale_, read = digits_read(prefix);
  auto rest_is = [&](Span<const u32> bound, u32 digit) {
    Fuel::spend(bound.size / 16);
    return std::all_of(bound.data + std::min(read, bound.size), bound.end(), [&](u32 other) { return other == digit; });
  };
  const bool grows = prefix.places == kInfinite && !prefix.is_zero;
  const bool low_matters = length == low_.size || (grows && length < low_.size),
             high_matters = grows || length == high_.size;
  if (low_matters && prefix.against_low == kEqual && !rest_is(low_, 0)) return {};
  if (high_matters && prefix.against_high == kEqual && !rest_is(high_, 9)) return {};
  if (prefix.places != kInfinite) return {{!prefix.places, most_places_ - prefix.places}};
  if (!grows) return {{0, 0}};
  return {{low_matters ? low_.size - length + (prefix.against_low == kBelow) : 0,
           high_.size - length - (prefix.against_high == kAbove)}};
}

}  // namespace maskwright
