// The nodes of grammar/nodes.py, as C++ reads them.
#pragma once

#include "python/objects.hpp"

namespace maskwright::python {

// The classes of nodes and the names of their fields.
struct Names {
  const nb::handle module = kept(nb::module_::import_("maskwright.grammar.nodes"));
  nb::handle named(const char* name) const { return kept(module.attr(name)); }

  const nb::handle Terminal = named("Terminal"), Words = named("Words"), Tokens = named("Tokens"),
                   Sequence = named("Sequence"), Choice = named("Choice"), Repeat = named("Repeat"),
                   Counted = named("Counted"), Captured = named("Captured"), Rule = named("Rule"),
                   Members = named("Members"), Distinct = named("Distinct"), NO_MATCH = named("NO_MATCH"),
                   NO_TEXT = named("NO_TEXT");
  const nb::handle repeat_term = kept(nb::module_::import_("maskwright.grammar.terms").attr("repeat"));
  const nb::handle ascending = interned("ascending"), body = interned("body"), capacity = interned("capacity"),
                   cases = interned("cases"), clauses = interned("clauses"), escaped = interned("escaped"),
                   extras = interned("extras"), first = interned("first"), ids = interned("ids"),
                   infix = interned("infix"), item = interned("item"), items = interned("items"), key = interned("key"),
                   keys = interned("keys"), least = interned("least"), most = interned("most"), name = interned("name"),
                   names = interned("names"), negated = interned("negated"), ordered = interned("ordered"),
                   prefix = interned("prefix"), required = interned("required"), rest = interned("rest"),
                   separator = interned("separator"), spares = interned("spares"),
                   spares_stops = interned("spares_stops"), term = interned("term"), texts = interned("texts"),
                   value = interned("value"), values = interned("values");
};

inline const Names& names() {
  static const Names* known = nullptr;  // Lock: the GIL. An import may let go of it, so no C++ guard may be held.
  if (!known) known = new Names;
  return *known;
}

inline nb::object field(nb::handle object, nb::handle name) { return nb::getattr(object, name); }
inline bool is_set(nb::handle object, nb::handle name) { return bool(nb::bool_(field(object, name))); }

// A field that holds several objects. Nearly all are tuples or lists, which need no iterator.
class Items {
 public:
  Items(nb::handle object, nb::handle name) : all_(field(object, name)) {
    if (PyList_CheckExact(all_.ptr())) {
      get_ = PyList_GetItem;
    } else if (!PyTuple_CheckExact(all_.ptr())) {
      all_ = checked(PySequence_Tuple(all_.ptr()));
    }
    size_ = Py_ssize_t(nb::len(all_));
  }

  i64 size() const { return size_; }

  template <class Visit>
  void each(Visit visit) const {
    for (Py_ssize_t index = 0; index < size_; ++index) {
      PyObject* item = get_(all_.ptr(), index);
      if (!item) throw nb::python_error();
      visit(nb::borrow(item));
    }
  }

 private:
  nb::object all_;
  Py_ssize_t size_;
  PyObject* (*get_)(PyObject*, Py_ssize_t) = PyTuple_GetItem;
};

// Gives the source of a program. `is_possible(node)` is asked about each terminal that may match nothing or is large,
// and may raise.
std::shared_ptr<Source> flatten(nb::handle root, nb::handle is_possible);

// Copies a `str` into the source's texts.
void add_text(Source& source, nb::handle text);

}  // namespace maskwright::python
