// The module maskwright._core. _core.pyi documents it.
#include <chrono>

#include "base/workers.hpp"
#include "python/calls.hpp"

namespace maskwright::python {

void PythonHost::let_go() {
  if (!released_) released_ = PyEval_SaveThread();
}

void PythonHost::take_back() {
  if (!released_) return;
  // Python ends a daemon thread that asks for the GIL at exit, in a way that C++ cannot unwind from.
  while (!Py_IsInitialized()) std::this_thread::sleep_for(std::chrono::hours(1));
  PyEval_RestoreThread(std::exchange(released_, nullptr));
}

// What a signal's handler raises stays set, and is what the call raises.
bool PythonHost::is_interrupted() {
  take_back();
  const bool has_raised = PyErr_CheckSignals() != 0;
  let_go();
  return has_raised;
}

nb::object python_error(const std::exception_ptr& thrown) {
  auto error = [](const char* name) -> nb::object { return nb::module_::import_("maskwright.errors").attr(name); };
  try {
    std::rethrow_exception(thrown);
  } catch (const LimitError& passed) {
    return error("LimitError")(passed.what(), passed.limit ? nb::object(nb::str(passed.limit)) : nb::none());
  } catch (const GrammarError& refusal) {
    return error("GrammarError")(refusal.what());
  } catch (const DeadEndError& dead_end) {
    return error("DeadEndError")(dead_end.what());
  } catch (const BudgetError& budget) {
    return error("BudgetError")(budget.given, budget.needed);
  } catch (...) {
    return {};
  }
}

namespace {

void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted&) {
    assert(PyErr_Occurred());
  } catch (...) {
    const nb::object error = python_error(thrown);
    if (!error.is_valid()) throw;
    PyErr_SetObject(error.type().ptr(), error.ptr());
  }
}

}  // namespace
}  // namespace maskwright::python

NB_MODULE(_core, module) {
  using namespace maskwright::python;
  nb::set_leak_warnings(false);  // front ends keep common patterns until the interpreter ends
  nb::register_exception_translator(translate);
  bind_terms(module);
  bind_folding(module);
  bind_words(module);
  bind_grammars(module);
  bind_vocabulary(module);
  bind_texts(module);
  bind_matcher(module);
  module.def("started_workers", [] { return maskwright::Workers::started.load(); });
}
