#include "text/pattern.hpp"

#include "text/decimal.hpp"
#include "text/groups.hpp"

namespace maskwright {
namespace {

constexpr u32 kDeepest = 1000;
std::atomic<u64> pattern_count{0};

u32 code_point(Reader& reader) {
  const u32 code = reader.below(kFirstControl);
  require(code < 0xD800 || code > 0xDFFF, "a pattern holds a surrogate");
  return code;
}

std::vector<u32> read_numbers(Reader& reader, Pattern::Kind kind, std::size_t parts, u32 size) {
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
      numbers = Decimal::read(reader, size);
      return numbers;
    default:
      break;
  }
  require(numbers.size() == size, "a pattern's record has the wrong size");
  return numbers;
}

}  // namespace

Pattern::Pattern(std::vector<std::int64_t> given) : code(std::move(given)), id(++pattern_count) {
  Reader reader(code);
  std::vector<u32> depths;
  do {
    Record record{Kind(reader.below(kDecimal + 1)), {}, {}};
    const u32 parts = reader.size(), numbers = reader.size();
    u32 depth = 0;
    while (record.parts.size() < parts) {
      record.parts.push_back(reader.below(records.size()));
      depth = std::max(depth, depths[record.parts.back()]);
    }
    require(depth < kDeepest, "a pattern is nested too deeply");
    record.numbers = read_numbers(reader, record.kind, parts, numbers);
    depths.push_back(depth + 1);
    records.push_back(std::move(record));
  } while (!reader.done());
}

}  // namespace maskwright
