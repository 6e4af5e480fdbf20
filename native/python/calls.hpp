// What every binding needs: calling the core from Python, and turning its errors into Python's.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "match/matcher.hpp"

namespace maskwright::python {

namespace nb = nanobind;
using namespace nb::literals;

// Python's objects only share the core's, so that the core never needs the GIL to let go of one.
template <class T>
struct Handle {
  std::shared_ptr<T> shared;
};
using PatternHandle = Handle<const Pattern>;
using GrammarHandle = Handle<const Grammar>;
using VocabularyHandle = Handle<Vocabulary>;

// A call keeps the GIL while it is quick, since getting it back can cost milliseconds.
class PythonHost final : public Host {
 public:
  ~PythonHost() { take_back(); }

 private:
  void let_go() override;
  bool is_interrupted() override;
  void take_back();

  PyThreadState* released_ = nullptr;
};

template <class Work>
auto call(Work work) {
  const PythonHost host;
  return work();
}

inline std::string_view view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// From a maskwright.Limits.
Limits read_limits(nb::handle limits);
// Returns null for an error that is not one of the core's own.
nb::object python_error(const std::exception_ptr& thrown);

void bind_terms(nb::module_& module);
void bind_folding(nb::module_& module);
void bind_words(nb::module_& module);
void bind_grammars(nb::module_& module);
void bind_vocabulary(nb::module_& module);
void bind_texts(nb::module_& module);
void bind_matcher(nb::module_& module);

}  // namespace maskwright::python
