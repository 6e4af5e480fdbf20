// Finds the texts of a reply's captured nodes.
//
// Masks keep no record of how a reply was read, so this reads it again, with a chart as in Earley's parser. Only nodes
// that hold a capture are in the chart. For any other, the lattice says where it can end.
#pragma once

#include "match/lattice.hpp"

namespace maskwright {

struct Capture {
  std::string_view name;
  u32 begin, end;
};

// Of a text that matches. Where it can be read in several ways, earlier parts are as long as they can be, and among
// alternatives that hold a capture the first wins. A name that occurs several times has the text that ends last.
Vector<Capture> find_captures(Lattice& lattice);

}  // namespace maskwright
