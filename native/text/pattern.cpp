#include "text/pattern.hpp"

#include "text/decimal.hpp"
#include "text/groups.hpp"

namespace maskwright {
namespace {

constexpr u32 kMostAvoided = 1000;
constexpr std::size_t kUsualRecordSize = 5, kUsualRecords = 32;
std::atomic<u64> pattern_count{0};

u32 code_point(Reader& reader) {
  const u32 code = reader.below(kFirstControl);
  require(code < 0xD800 || code > 0xDFFF, "a pattern holds a surrogate");
  return code;
}

// Adds one value for each number that it reads.
void read_numbers(Reader& reader, const Pattern::Record& record, u32 size, std::vector<u32>& values) {
  const std::size_t begin = values.size(), end = begin + size;
  switch (record.kind) {
    case Pattern::kChars:
      while (values.size() < end) {
        const u32 first = code_point(reader), last = code_point(reader);
        const bool rises = first <= last && (values.size() == begin || values.back() < first);
        require(rises && (last < 0xD800 || first > 0xDFFF), "a pattern's ranges are out of order");
        values.push_back(first);
        values.push_back(last);
      }
      break;
    case Pattern::kText:
    case Pattern::kMarkup:
    case Pattern::kLiteral:
    case Pattern::kCovering:
      while (values.size() < end) values.push_back(code_point(reader));
      break;
    case Pattern::kMeet:
      values.push_back(u32(reader.between(1, record.parts.size)));
      [[fallthrough]];
    case Pattern::kRepeat:
      require(record.kind == Pattern::kMeet || record.parts.size == 1, "a repeat has one part");
      values.push_back(reader.least());
      values.push_back(reader.most());
      break;
    default:
      break;
  }
  require(values.size() == end, "a pattern's record has the wrong size");
}

// A decimal's parts stand only for their moduli, which become numbers of its own.
std::vector<u32> read_decimal(Reader& reader, Span<const u32> parts, u32 size,
                              const std::vector<Pattern::Record>& records) {
  std::vector<u32> numbers = Decimal::read(reader, size);
  require(parts.size <= kMostAvoided, "a decimal leaves out too many others");
  for (const u32 part : parts) {
    require(records[part].kind == Pattern::kDecimal, "only a decimal can be left out of a decimal");
    Decimal::avoid(numbers, Decimal(records[part].numbers));
  }
  return numbers;
}

bool takes_parts(Pattern::Kind kind) {
  return kind == Pattern::kConcat || kind == Pattern::kUnion || kind == Pattern::kRepeat || kind == Pattern::kMeet ||
         kind == Pattern::kDecimal;
}

}  // namespace

Pattern::Pattern(std::vector<i64> given) : code(std::move(given)), id(++pattern_count) {
  Reader reader(code);
  values_.reserve(code.size());  // So they never move.
  records.reserve(std::min(code.size() / kUsualRecordSize + 1, kUsualRecords));
  auto last_values = [&](u32 count) { return span_of(values_).from(u32(values_.size() - count)); };
  do {
    Record record{Kind(reader.below(kCovering + 1)), 1, {}, {}};
    const u32 parts = reader.size(), numbers = reader.size();
    for (u32 part = 0; part < parts; ++part) values_.push_back(reader.below(records.size()));
    record.parts = last_values(parts);
    record.depth = depth_over(record.parts);
    has_markers |= record.kind == kMarkup || record.kind == kLiteral;
    require(record.depth <= kDeepest, "a pattern is nested too deeply");
    require(takes_parts(record.kind) || !parts, "a pattern's leaf has parts");
    if (record.kind == kDecimal) {
      record.numbers = keep(read_decimal(reader, std::exchange(record.parts, {}), numbers, records));
    } else {
      read_numbers(reader, record, numbers, values_);
      record.numbers = last_values(numbers);
    }
    records.push_back(record);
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
  records.push_back({kind, depth_over(span_of(parts)), keep(std::move(parts)), keep(std::move(numbers))});
  return u32(records.size() - 1);
}

u32 Pattern::depth_over(Span<const u32> parts) const {
  u32 depth = 0;
  for (const u32 part : parts) depth = std::max(depth, records[part].depth);
  return depth + 1;
}

}  // namespace maskwright
