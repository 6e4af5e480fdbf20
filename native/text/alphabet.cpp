#include "text/alphabet.hpp"

namespace maskwright {
namespace {

constexpr std::string_view kNamed = "\"\\\b\f\n\r\t", kNames = "\"\\bfnrt", kHexadecimal = "0123456789abcdef";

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

Vector<u32> read_symbols(std::string_view text, bool escaped) {
  Vector<u32> symbols;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const u8 byte = text[at];
    if (escaped && byte == '\\' && text[at + 1] == 'u') {
      at += 5;
      symbols.push_back(u32(kHexadecimal.find(text[at - 1]) << 4 | kHexadecimal.find(text[at])));
    } else if (escaped && byte == '\\') {
      symbols.push_back(kNamed[kNames.find(text[++at])]);
    } else if ((byte & 0xC0) == 0x80) {
      symbols.back() = symbols.back() << 6 | (byte & 0x3F);
    } else {
      symbols.push_back(byte & (byte < 0x80 ? 0x7F : byte < 0xE0 ? 0x1F : byte < 0xF0 ? 0x0F : 0x07));
    }
  }
  return symbols;
}

u32 Alphabet::add_control(std::string_view text, bool is_stop) {
  require(controls_.size() < kControlCount, "a vocabulary may have at most 262144 control tokens");
  const auto [entry, is_new] = controls_.emplace(text, kFirstControl + controls_.size());
  const u32 symbol = entry->second;
  if (is_new) texts_.push_back(entry->first);
  is_stop_.resize(controls_.size());
  if (is_stop) is_stop_[symbol - kFirstControl] = true;
  first_bytes_.add(text[0]);
  return symbol;
}

u32 Alphabet::symbol_of(std::string_view text) const {
  const auto found = controls_.find(text);
  return found == controls_.end() ? kInfinite : found->second;
}

Alphabet::Control Alphabet::control_at(Span<const u32> code_points, std::size_t at) const {
  Control longest;
  Bytes text;
  for (std::size_t end = at; end < code_points.size; ++end) {
    append_symbol(text, code_points[end], false);
    if (!first_bytes_.has(text[0])) break;
    Fuel::spend(10);
    const auto next = controls_.lower_bound(std::string_view(text));
    if (next == controls_.end() || next->first.compare(0, text.size(), text) != 0) break;
    if (next->first.size() == text.size()) longest = {next->second, end + 1};
  }
  return longest;
}

Vector<Alphabet::Overlap> Alphabet::overlaps(Span<const u32> code_points) const {
  Bytes bytes;
  Vector<u32> letters_before = {0};  // by offset; kInfinite inside a letter
  for (u32 at = 0; at < code_points.size; ++at) {
    Fuel::spend(2);
    append_symbol(bytes, code_points[at], false);
    letters_before.resize(bytes.size(), kInfinite);
    letters_before.push_back(at + 1);
  }
  const std::string_view text = bytes;
  Vector<Overlap> found;
  auto add = [&](std::size_t begin, std::size_t size, u32 symbol) {
    const Overlap overlap = {letters_before[begin], letters_before[std::min(begin + size, text.size())], symbol};
    if (overlap.begin != kInfinite && overlap.end != kInfinite) found.push_back(overlap);
  };

  // Those that start before the text.
  for (const auto& [control, symbol] : controls_) {
    Fuel::spend(2 + control.size() / 32);
    for (std::size_t at = control.find(text[0], 1); at != control.npos; at = control.find(text[0], at + 1)) {
      const std::size_t shared = std::min(control.size() - at, text.size());
      Fuel::spend(1 + shared / 32);
      if (control.compare(at, shared, text, 0, shared) == 0) add(0, shared, symbol);
    }
  }
  // Those that start within it.
  for (std::size_t begin = 0; begin < text.size(); ++begin) {
    for (std::size_t size = 1; first_bytes_.has(text[begin]) && begin + size <= text.size(); ++size) {
      Fuel::spend(10);
      const std::string_view start = text.substr(begin, size);
      auto next = controls_.lower_bound(start);
      auto goes_on = [&] { return next != controls_.end() && next->first.compare(0, size, start) == 0; };
      if (!goes_on()) break;
      const bool is_rest = begin + size == text.size();
      for (; goes_on() && (is_rest || next->first.size() == size); ++next) {
        Fuel::spend(3);
        add(begin, size, next->second);
      }
    }
  }
  return found;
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
