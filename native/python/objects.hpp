// Python types that are plain structs, for what a compile makes by the thousand. They hold no cycle, so the collector
// never visits them.
#pragma once

#include "python/calls.hpp"

// After Python.h.
#include <structmember.h>

namespace maskwright::python {

// A reference that lasts as long as the interpreter.
inline nb::handle kept(nb::object object) { return object.release(); }

inline nb::object checked(PyObject* made) {
  if (!made) throw nb::python_error();
  return nb::steal(made);
}

inline nb::handle interned(const char* text) { return kept(checked(PyUnicode_InternFromString(text))); }

using Objects = std::vector<nb::object>;

inline Objects listed(nb::handle iterable) {
  Objects items;
  items.reserve(8);
  for (const nb::handle item : iterable) items.push_back(nb::borrow(item));
  return items;
}

inline nb::tuple tuple_of(const Objects& items) {
  nb::tuple tuple = nb::steal<nb::tuple>(checked(PyTuple_New(Py_ssize_t(items.size()))).release());
  for (std::size_t i = 0; i < items.size(); ++i) PyTuple_SetItem(tuple.ptr(), Py_ssize_t(i), items[i].inc_ref().ptr());
  return tuple;
}

// The type of the objects that hold a `Fields`. Only C++ makes them. Lock: the GIL.
template <class Fields>
class StructType {
 public:
  // Python may read these fields. An `nb::object` has the type T_OBJECT_EX, and a `bool` has T_BOOL.
  static PyMemberDef field(const char* name, int type, std::size_t offset) {
    return {name, type, Py_ssize_t(kStart + offset), READONLY, nullptr};
  }

  static nb::handle define(const char* name, PyMemberDef* fields) {
    PyType_Slot slots[] = {{Py_tp_members, fields}, {Py_tp_dealloc, reinterpret_cast<void*>(destroy)}, {0, nullptr}};
    PyType_Spec spec{name, int(kStart + sizeof(Fields)), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                     slots};
    type_ = reinterpret_cast<PyTypeObject*>(kept(checked(PyType_FromSpec(&spec))).ptr());
    return reinterpret_cast<PyObject*>(type_);
  }

  static nb::object make(Fields fields) {
    nb::object object = checked(PyType_GenericAlloc(type_, 0));
    new (address(object.ptr())) Fields(std::move(fields));
    return object;
  }

  static Fields& of(nb::handle object) {
    if (Py_TYPE(object.ptr()) != type_) {
      const nb::str wanted = nb::type_name(reinterpret_cast<PyObject*>(type_));
      throw nb::type_error(nb::str("expected a {}, not {!r}").format(wanted, object).c_str());
    }
    return *address(object.ptr());
  }

 private:
  static constexpr std::size_t kStart = sizeof(PyObject);
  static_assert(kStart % alignof(Fields) == 0);

  static Fields* address(PyObject* object) {
    return reinterpret_cast<Fields*>(reinterpret_cast<char*>(object) + kStart);
  }

  static void destroy(PyObject* object) {
    address(object)->~Fields();
    PyObject_Free(object);
    Py_DECREF(reinterpret_cast<PyObject*>(type_));
  }

  static inline PyTypeObject* type_ = nullptr;
};

}  // namespace maskwright::python
