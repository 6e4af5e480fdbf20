// Cheap ways to make and to walk the Python objects that a compile has by the thousand.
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

template <class... Others>
bool is_one_of(nb::handle object, Others... others) {
  return (object.is(others) || ...);
}

// Counts towards Python's limit on recursion, and so raises RecursionError.
struct Deeper {
  Deeper() {
    if (Py_EnterRecursiveCall(" in a grammar")) throw nb::python_error();
  }
  ~Deeper() { Py_LeaveRecursiveCall(); }
};

// As the class would make it, without running its `__init__`.
inline nb::object instance_of(nb::handle type, std::initializer_list<std::pair<nb::handle, nb::handle>> fields) {
  nb::object made = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
  for (const auto& [name, value] : fields) nb::setattr(made, name, value);
  return made;
}

// Numbers objects from 0, in an open-addressed table: a map would allocate once for each.
class Numbers {
 public:
  u32 find_or_add(const PyObject* object) {
    if (2 * count_ >= slots_.size()) grow();
    Slot& slot = slot_of(object);
    if (!slot.object) slot = {object, u32(count_++)};
    return slot.number;
  }

 private:
  struct Slot {
    const PyObject* object;
    u32 number;
  };

  Slot& slot_of(const PyObject* object) {
    for (u64 at = mix(0, address(object));; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (!slot.object || slot.object == object) return slot;
    }
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
      if (slot.object) slot_of(slot.object) = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(128);
  std::size_t count_ = 0;
};

// The type of the objects that hold a `Fields`. Only C++ makes them. They hold no cycle, so the collector never visits
// them. Lock: the GIL.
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
