#include "text/alphabet.hpp"

namespace maskwright {
namespace {

std::array<u8, 256> plainest_first() {
  constexpr std::pair<int, int> kRanges[] = {{'a', 'z'}, {'0', '9'}, {'A', 'Z'},   {'#', '['},  {']', '~'},
                                             {' ', '!'}, {'"', '~'}, {'\n', '\n'}, {'\t', 127}, {0, 255}};
  std::array<u8, 256> bytes{};
  ByteSet listed;
  std::size_t count = 0;
  for (const auto& [first, last] : kRanges) {
    for (int byte = first; byte <= last; ++byte) {
      if (!listed.has(byte)) bytes[count++] = u8(byte);
      listed.add(byte);
    }
  }
  return bytes;
}

void append_continuations(Bytes& text, u32 bits, int count) {
  for (int i = count - 1; i >= 0; --i) text += char(0x80 | (bits >> 6 * i & 0x3F));
}

}  // namespace

const std::array<u8, 256> kPlainestFirst = plainest_first();

void append_symbol(Bytes& text, u32 symbol, bool escaped) {
  constexpr std::string_view kNamed = "\"\\\b\f\n\r\t", kNames = "\"\\bfnrt", kHexadecimal = "0123456789abcdef";
  if (symbol >= kFirstControl) {
    text += char(kControlLead);
    return append_continuations(text, symbol - kFirstControl, 3);
  }
  if (symbol >= 0x80) {
    const int more = symbol < 0x800 ? 1 : symbol < 0x10000 ? 2 : 3;
    text += char((0xFF80 >> more) | symbol >> 6 * more);
    return append_continuations(text, symbol, more);
  }
  if (const std::size_t name = kNamed.find(char(symbol)); escaped && name != kNamed.npos) {
    text += {'\\', kNames[name]};
  } else if (escaped && symbol < 0x20) {
    text += {'\\', 'u', '0', '0', kHexadecimal[symbol >> 4], kHexadecimal[symbol & 15]};
  } else {
    text += char(symbol);
  }
}

u32 Alphabet::add_control(std::string_view text, bool is_stop) {
  require(controls_.size() < kControlCount, "a vocabulary may have at most 262144 control tokens");
  const u32 symbol = controls_.emplace(text, kFirstControl + controls_.size()).first->second;
  is_stop_.resize(controls_.size());
  if (is_stop) is_stop_[symbol - kFirstControl] = true;
  first_bytes_.add(text[0]);
  return symbol;
}

u32 Alphabet::symbol_of(std::string_view text) const {
  const auto found = controls_.find(text);
  return found == controls_.end() ? kInfinite : found->second;
}

Alphabet::Control Alphabet::control_at(const std::vector<u32>& code_points, std::size_t at) const {
  Control longest;
  Bytes text;
  for (std::size_t end = at; end < code_points.size(); ++end) {
    append_symbol(text, code_points[end], false);
    if (!first_bytes_.has(text[0])) break;
    Fuel::spend(10);
    const auto next = controls_.lower_bound(std::string_view(text));
    if (next == controls_.end() || next->first.compare(0, text.size(), text) != 0) break;
    if (next->first.size() == text.size()) longest = {next->second, end + 1};
  }
  return longest;
}

Vector<u32> Alphabet::other_controls() const {
  Fuel::spend(is_stop_.size());
  Vector<u32> ranges;
  for (u32 symbol = kFirstControl; symbol < kFirstControl + is_stop_.size(); ++symbol) {
    if (is_stop_[symbol - kFirstControl]) continue;
    if (ranges.empty() || ranges.back() + 1 != symbol) ranges.insert(ranges.end(), 2, symbol);
    ranges.back() = symbol;
  }
  return ranges;
}

}  // namespace maskwright
