#include "text/groups.hpp"

#include <vector>

namespace maskwright {
namespace {

struct Piece {
  u32 first, last;
  Groups group;
};

// Sorted pieces that cover every code point but the surrogates.
std::vector<Piece> make_pieces() {
  const std::vector<std::vector<u32>> named = {
      {0, 8, 0xE, 0x1B},
      {0xB, 0xC},
      {0x1C, 0x1F},
      {'1', '9'},
      {'a', 'f'},
      {'g', 'z'},
      {'A', 'F'},
      {'G', 'Z'},
      // What `.` and `\S` leave out.
      {0x85, 0x85, 0xA0, 0xA0, 0x1680, 0x1680, 0x2000, 0x200A, 0x2028, 0x2029, 0x202F, 0x202F, 0x205F, 0x205F, 0x3000,
       0x3000, 0xFEFF, 0xFEFF},
      // The letters of the scripts with the most tokens.
      {0xC0, 0xD6, 0xD8, 0xF6, 0xF8, 0xFF},
      {0x100, 0x17F},
      {0x1A0, 0x1B0, 0x1EA0, 0x1EF9},
      {0x388, 0x38A, 0x391, 0x3A1, 0x3A3, 0x3CE},
      {0x410, 0x44F},
      {0x400, 0x40F, 0x450, 0x45F},
      {0x621, 0x63A, 0x641, 0x64A, 0x671, 0x6D3},
      {0x3041, 0x3093},
      {0x30A1, 0x30F6},
      {0x4E00, 0x9FA5},
      {0xAC00, 0xD7A3},
  };
  std::vector<Piece> known;
  Groups next = 1;
  for (const auto& ranges : named) {
    for (std::size_t i = 0; i < ranges.size(); i += 2) known.push_back({ranges[i], ranges[i + 1], next});
    next <<= 1;
  }
  known.push_back({0xD800, 0xDFFF, 0});
  known.push_back({kFirstControl, kFirstControl, 0});
  std::sort(known.begin(), known.end(), [](const Piece& a, const Piece& b) { return a.first < b.first; });
  const Groups others = next;
  std::vector<Piece> pieces;
  u32 at = 0;
  for (const Piece& piece : known) {
    for (; at < std::min(piece.first, 0x80u); ++at) pieces.push_back({at, at, next <<= 1});
    if (at < piece.first) pieces.push_back({at, piece.first - 1, others});
    if (piece.group) pieces.push_back(piece);
    at = piece.last + 1;
  }
  assert(next != 0 && next < kNotText);
  return pieces;
}

const std::vector<Piece> kPieces = make_pieces();

Groups search_group(u32 code_point) {
  auto is_before = [&](const Piece& piece) { return piece.last < code_point; };
  const auto piece = std::partition_point(kPieces.begin(), kPieces.end(), is_before);
  return piece != kPieces.end() && piece->first <= code_point ? piece->group : kNotText;
}

const std::vector<Groups> kAscii = [] {
  std::vector<Groups> groups;
  for (u32 code = 0; code < 0x80; ++code) groups.push_back(search_group(code));
  return groups;
}();

}  // namespace

Groups group_of(u32 code_point) { return code_point < 0x80 ? kAscii[code_point] : search_group(code_point); }

Groups groups_within(const u32* ranges, std::size_t size) {
  Groups inside = 0, outside = 0;
  std::size_t at = 0;
  for (const Piece& piece : kPieces) {
    while (at < size && ranges[at + 1] < piece.last) at += 2;
    (at < size && ranges[at] <= piece.first ? inside : outside) |= piece.group;
  }
  return inside & ~outside;
}

Groups groups_meeting(const u32* ranges, std::size_t size) {
  Groups met = size && ranges[size - 1] >= kFirstControl ? kNotText : 0;
  std::size_t at = 0;
  for (const Piece& piece : kPieces) {
    while (at < size && ranges[at + 1] < piece.first) at += 2;
    if (at < size && ranges[at] <= piece.last) met |= piece.group;
  }
  return met;
}

const Groups kEscapedGroups = [] {
  Groups found = group_of('"') | group_of('\\');
  for (u32 control = 0; control < 0x20; ++control) found |= group_of(control);
  return found;
}();

const Groups kAsciiGroups = [] {
  const u32 range[] = {0, 0x7F};
  return groups_within(range, 2);
}();

const Groups kLowercaseGroup = group_of('z');

}  // namespace maskwright
