#include "text/pattern.hpp"

#include "text/decimal.hpp"
#include "text/groups.hpp"

namespace maskwright {
namespace {

constexpr u32 kMostAvoided = 1000;
std::atomic<u64> pattern_count{0};

u32 code_point(Reader& reader) {
  const u32 code = reader.below(kFirstControl);
  require(code < 0xD800 || code > 0xDFFF, "a pattern holds a surrogate");
  return code;
}

std::vector<u32> read_numbers(Reader& reader, Pattern::Kind kind, std::size_t parts, u32 size) {
  const bool takes_parts = kind == Pattern::kConcat || kind == Pattern::kUnion || kind == Pattern::kRepeat ||
                           kind == Pattern::kMeet || kind == Pattern::kDecimal;
  require(takes_parts || !parts, "a pattern's leaf has parts");
  std::vector<u32> numbers;
  switch (kind) {
    case Pattern::kChars:
      while (numbers.size() < size) {
        const u32 first = code_point(reader), last = code_point(reader);
        require(first <= last && (last < 0xD800 || first > 0xDFFF) && (numbers.empty() || numbers.back() < first),
                "a pattern's ranges are out of order");
        numbers.insert(numbers.end(), {first, last});
      }
      break;
    case Pattern::kText:
    case Pattern::kMarkup:
    case Pattern::kLiteral:
    case Pattern::kCovering:
      while (numbers.size() < size) numbers.push_back(code_point(reader));
      break;
    case Pattern::kMeet:
      numbers.push_back(u32(reader.between(1, parts)));
      [[fallthrough]];
    case Pattern::kRepeat:
      require(kind == Pattern::kMeet || parts == 1, "a repeat has one part");
      numbers.push_back(reader.least());
      numbers.push_back(reader.most());
      break;
    case Pattern::kDecimal:
      return Decimal::read(reader, size);
    default:
      break;
  }
  require(numbers.size() == size, "a pattern's record has the wrong size");
  return numbers;
}

// A decimal's parts stand only for their moduli, which become numbers of its own.
void leave_out(Pattern::Record& decimal, const std::vector<Pattern::Record>& records) {
  require(decimal.parts.size() <= kMostAvoided, "a decimal leaves out too many others");
  for (const u32 part : std::exchange(decimal.parts, {})) {
    require(records[part].kind == Pattern::kDecimal, "only a decimal can be left out of a decimal");
    Decimal::avoid(decimal.numbers, Decimal(span_of(records[part].numbers)));
  }
}

}  // namespace

Pattern::Pattern(std::vector<i64> given) : code(std::move(given)), id(++pattern_count) {
  Reader reader(code);
  std::vector<u32> depths;
  do {
    Record record{Kind(reader.below(kCovering + 1)), {}, {}};
    const u32 parts = reader.size(), numbers = reader.size();
    u32 depth = 0;
    while (record.parts.size() < parts) {
      record.parts.push_back(reader.below(records.size()));
      depth = std::max(depth, depths[record.parts.back()]);
    }
    has_markers |= record.kind == kMarkup || record.kind == kLiteral;
    require(depth < kDeepest, "a pattern is nested too deeply");
    record.numbers = read_numbers(reader, record.kind, parts, numbers);
    if (record.kind == kDecimal) leave_out(record, records);
    depths.push_back(depth + 1);
    records.push_back(std::move(record));
  } while (!reader.done());
}

Pattern::Pattern(const Pattern& whole, const std::vector<u32>& symbols, bool at_end)
    : id(++pattern_count), records(whole.records) {
  std::vector<u32> inside, outside;
  u32 next = 0;
  for (const u32 symbol : symbols) {
    inside.insert(inside.end(), {symbol, symbol});
    if (next < symbol) outside.insert(outside.end(), {next, symbol - 1});
    next = symbol + 1;
  }
  outside.insert(outside.end(), {next, kFirstControl + kControlCount});
  const u32 root = u32(records.size() - 1);
  u32 shape = add(kRepeat, {add(kChars, {}, outside)}, {0, kInfinite});
  if (at_end) shape = add(kConcat, {shape, add(kChars, {}, inside)}, {});
  add(kMeet, {root, shape}, {2, 0, kInfinite});
}

u32 Pattern::add(Kind kind, std::vector<u32> parts, std::vector<u32> numbers) {
  records.push_back({kind, std::move(parts), std::move(numbers)});
  return u32(records.size() - 1);
}

}  // namespace maskwright
