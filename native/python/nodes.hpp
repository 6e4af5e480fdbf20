// Flattens a graph of grammar/nodes.py into the source of a program.
#pragma once

#include "python/calls.hpp"

namespace maskwright::python {

// `is_possible(node)` is asked about each terminal that may match nothing or is large, and may raise.
std::shared_ptr<Source> flatten(nb::handle root, nb::handle is_possible);

// Copies a `str` into the source's texts.
void add_text(Source& source, nb::handle text);

}  // namespace maskwright::python
