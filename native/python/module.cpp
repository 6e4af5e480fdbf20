// The module maskwright._core. _core.pyi documents it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "match/batch.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace maskwright {
namespace {

// Python's objects only share the core's, so that the core never needs the GIL to let go of one.
template <class T>
struct Handle {
  std::shared_ptr<T> shared;
};
using PatternHandle = Handle<const Pattern>;
using ProgramHandle = Handle<const Program>;
using VocabularyHandle = Handle<Vocabulary>;

class PythonCall final : public Call {
 public:
  ~PythonCall() {
    if (released_) PyEval_RestoreThread(released_);
  }
  void let_go() override {
    if (!released_) released_ = PyEval_SaveThread();
  }

 private:
  PyThreadState* released_ = nullptr;
};

template <class Work>
auto call(Work work) {
  PythonCall scope;
  return work();
}

class Mask {
 public:
  explicit Mask(nb::handle mask) {
    const bool is_buffer = PyObject_GetBuffer(mask.ptr(), &view_, PyBUF_RECORDS) == 0;
    if (is_buffer && view_.ndim == 2 && view_.itemsize == 4 && (view_.strides[1] == 4 || view_.shape[1] == 1) &&
        view_.strides[0] % 4 == 0 && reinterpret_cast<std::uintptr_t>(view_.buf) % 4 == 0 && view_.shape[1] <= kHuge &&
        view_.format[0] && std::strchr("iIlL", view_.format[0]) && !view_.format[1]) {
      return;
    }
    is_buffer ? PyBuffer_Release(&view_) : PyErr_Clear();
    throw nb::type_error("the mask must be a writable int32 NumPy array of rows, such as allocate_mask() returns");
  }
  Mask(const Mask&) = delete;
  ~Mask() { PyBuffer_Release(&view_); }

  Span<u32> row(std::int64_t index, u32 words) const {
    if (index < 0 || index >= view_.shape[0]) {
      throw std::out_of_range("the mask has no row " + std::to_string(index) + "; it has " +
                              std::to_string(view_.shape[0]));
    }
    if (view_.shape[1] < words) {
      throw std::invalid_argument("the mask's rows have " + std::to_string(view_.shape[1]) +
                                  " words and this vocabulary needs " + std::to_string(words) +
                                  "; use allocate_mask(rows, vocabulary.size)");
    }
    return {reinterpret_cast<u32*>(static_cast<char*>(view_.buf) + index * view_.strides[0]), u32(view_.shape[1])};
  }

 private:
  Py_buffer view_;
};

// Returns null for an error that is not one of the core's own.
nb::object python_error(const std::exception_ptr& thrown) {
  auto error = [](const char* name) -> nb::object { return nb::module_::import_("maskwright.errors").attr(name); };
  try {
    std::rethrow_exception(thrown);
  } catch (const LimitError& limit) {
    return error("LimitError")(limit.what());
  } catch (const DeadEndError& dead_end) {
    return error("DeadEndError")(dead_end.what());
  } catch (const BudgetError& budget) {
    return error("BudgetError")(budget.given, budget.needed);
  } catch (...) {
    return {};
  }
}

void fill_masks(nb::handle given, nb::handle array, std::optional<int> threads) {
  const nb::tuple owners(given);  // keeps the matchers alive without the GIL
  const Mask mask(array);
  std::vector<Matcher*> matchers;
  std::vector<Span<u32>> rows;
  for (nb::handle owner : owners) {
    Matcher* matcher = nullptr;
    if (!owner.is_none() && !nb::try_cast(owner, matcher))
      throw nb::type_error("fill_masks takes matchers, or None for a free row");
    matchers.push_back(matcher);
    rows.push_back(mask.row(rows.size(), matcher ? matcher->mask_words() : 0));
  }
  require(threads.value_or(1) > 0, "threads must be at least 1");
  const std::vector<std::exception_ptr> failures = call([&] { return fill_rows(matchers, rows, threads); });
  nb::dict failed;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!failures[row]) continue;
    const nb::object error = python_error(failures[row]);
    if (!error.is_valid()) std::rethrow_exception(failures[row]);
    failed[nb::int_(row)] = error;
  }
  if (!failed.size()) return;
  const nb::object first = failed.values()[0];
  first.attr("rows") = failed;
  PyErr_SetObject(first.type().ptr(), first.ptr());
  throw nb::python_error();
}

std::string_view view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

u32 clamped(u64 limit) { return u32(std::min<u64>(limit, kHuge)); }

void make_program(ProgramHandle* self, std::vector<std::int64_t> code, const nb::list& handles, const nb::list& strings,
                  u64 threads, u64 search_states) {
  std::vector<std::shared_ptr<const Pattern>> patterns;
  for (nb::handle handle : handles) patterns.push_back(nb::cast<const PatternHandle&>(handle).shared);
  std::vector<std::string_view> texts;
  for (nb::handle string : strings) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
    if (!text) throw nb::python_error();
    texts.emplace_back(text, size);
  }
  new (self) ProgramHandle{
      std::make_shared<Program>(std::move(code), std::move(patterns), texts, clamped(threads), clamped(search_states))};
}

void bind_grammars(nb::module_& module) {
  auto make_pattern = [](PatternHandle* self, std::vector<std::int64_t> code) {
    new (self) PatternHandle{std::make_shared<Pattern>(std::move(code))};
  };
  nb::class_<PatternHandle>(module, "Pattern")
      .def("__init__", make_pattern, "code"_a)
      .def("__getstate__", [](const PatternHandle& self) { return self.shared->code; })
      .def("__setstate__", make_pattern);

  nb::class_<ProgramHandle>(module, "Program")
      .def("__init__", make_program, "code"_a, "patterns"_a, "texts"_a, "threads"_a, "search_states"_a)
      .def_prop_ro("is_empty", [](const ProgramHandle& self) { return !self.shared->nodes[0].possible; })
      .def("__getstate__",
           [](const ProgramHandle& self) {
             const Program& program = *self.shared;
             nb::list patterns, texts;
             for (const auto& pattern : program.patterns) patterns.append(PatternHandle{pattern});
             for (std::string_view text : program.given_texts) texts.append(nb::str(text.data(), text.size()));
             return nb::make_tuple(program.code, patterns, texts, program.threads, program.search_states);
           })
      .def("__setstate__", [](ProgramHandle* self, const nb::tuple& state) {
        make_program(self, nb::cast<std::vector<std::int64_t>>(state[0]), nb::cast<nb::list>(state[1]),
                     nb::cast<nb::list>(state[2]), nb::cast<u64>(state[3]), nb::cast<u64>(state[4]));
      });
}

// Runs `question(automaton, start)` for a pattern.
template <class Question>
auto ask(const VocabularyHandle& vocabulary, const PatternHandle& pattern, u64 search_states, Question question) {
  return call([&] {
    const Terminals terminals(vocabulary.shared->store(), clamped(search_states));
    State* start = terminals.start(*pattern.shared, false);
    return terminals.locked([&](Automaton& automaton) { return question(automaton, start); });
  });
}

void bind_vocabulary(nb::module_& module) {
  auto make = [](VocabularyHandle* self, const std::vector<nb::bytes>& tokens, const std::vector<u32>& control_ids,
                 const std::vector<u32>& stop_ids, u32 size, bool drops_leading_space, std::size_t cache_bytes) {
    std::vector<std::string_view> views;
    for (const nb::bytes& token : tokens) views.push_back(view(token));
    auto trie = call([&] {
      Call::turns_slow();
      return std::make_shared<const Trie>(views, control_ids, stop_ids, size, drops_leading_space);
    });
    new (self) VocabularyHandle{std::make_shared<Vocabulary>(std::move(trie), cache_bytes)};
  };
  auto count = [](const VocabularyHandle& self, const PatternHandle& pattern, u32 cap, u64 search_states) {
    return ask(self, pattern, search_states,
               [&](Automaton& automaton, State* start) { return automaton.count(start, cap); });
  };
  auto contains = [](const VocabularyHandle& self, const PatternHandle& pattern, const nb::bytes& bytes,
                     u64 search_states) {
    return ask(self, pattern, search_states, [text = view(bytes)](Automaton& automaton, State* state) {
      for (std::size_t i = 0; i < text.size() && state != automaton.dead(); ++i) state = automaton.step(state, text[i]);
      return state->accepting;
    });
  };
  auto texts = [](const VocabularyHandle& self, const PatternHandle& pattern, u64 search_states) {
    nb::list found;
    auto all = [](Automaton& automaton, State* start) { return automaton.texts(start); };
    for (const std::string& text : ask(self, pattern, search_states, all))
      found.append(nb::bytes(text.data(), text.size()));
    return found;
  };
  nb::class_<VocabularyHandle>(module, "Vocabulary")
      .def("__init__", make, "tokens"_a, "control_ids"_a, "stop_ids"_a, "size"_a, "drops_leading_space"_a,
           "cache_bytes"_a)
      .def_prop_ro("cached_bytes",
                   [](const VocabularyHandle& self) { return call([&] { return self.shared->cached_bytes(); }); })
      .def("count", count, "pattern"_a, "cap"_a, "search_states"_a)
      .def("contains", contains, "pattern"_a, "text"_a, "search_states"_a)
      .def("texts", texts, "pattern"_a, "search_states"_a);
}

void bind_matcher(nb::module_& module) {
  auto make = [](Matcher* self, const ProgramHandle& program, const VocabularyHandle& vocabulary,
                 std::optional<std::int64_t> max_tokens) {
    call([&] { new (self) Matcher(program.shared, vocabulary.shared, max_tokens); });
  };
  auto fill_mask = [](Matcher& self, nb::handle array, std::int64_t row) {
    const Mask mask(array);
    call([&] { self.fill_mask(mask.row(row, self.mask_words())); });
  };
  auto fill_draft_masks = [](Matcher& self, const std::vector<std::int64_t>& draft, nb::handle array,
                             std::int64_t row) {
    const Mask mask(array);
    std::vector<Span<u32>> rows;
    while (rows.size() <= draft.size()) rows.push_back(mask.row(row + std::int64_t(rows.size()), self.mask_words()));
    return call([&] { return self.fill_draft_masks(draft, rows); });
  };
  auto accept_bytes = [](Matcher& self, const nb::bytes& bytes) {
    return call([&, text = view(bytes)] {
      if (text.size() > 1000) Call::turns_slow();
      return std::find_if_not(text.begin(), text.end(), [&](u8 byte) { return self.accept(byte); }) - text.begin();
    });
  };
  nb::class_<Matcher>(module, "Matcher", nb::is_weak_referenceable())
      .def("__init__", make, "program"_a, "vocabulary"_a, "max_tokens"_a.none())
      .def(
          "__init__", [](Matcher* self, Matcher& other) { call([&] { new (self) Matcher(other); }); }, "other"_a)
      .def("fill_mask", fill_mask, "mask"_a, "row"_a = 0)
      .def("fill_draft_masks", fill_draft_masks, "draft"_a, "mask"_a, "row"_a = 0)
      .def(
          "accept", [](Matcher& self, std::int64_t token) { return call([&] { return self.accept(token); }); },
          "token"_a)
      .def("accept_bytes", accept_bytes, "text"_a)
      .def(
          "grammar_allows",
          [](Matcher& self, std::int64_t token) { return call([&] { return self.grammar_allows(token); }); }, "token"_a)
      .def(
          "rollback", [](Matcher& self, std::int64_t count) { call([&] { self.rollback(count); }); }, "count"_a = 1)
      .def("forced_tokens", [](Matcher& self) { return call([&] { return self.forced_tokens(); }); })
      .def_prop_ro("can_stop", [](Matcher& self) { return call([&] { return self.can_stop(); }); })
      .def_prop_ro("is_stopped", [](Matcher& self) { return call([&] { return self.is_stopped(); }); })
      .def_prop_ro("tokens", [](Matcher& self) { return call([&] { return self.tokens(); }); });
  module.def("fill_masks", fill_masks, "matchers"_a, "mask"_a, "threads"_a = nb::none());
}

}  // namespace
}  // namespace maskwright

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);  // front ends keep common patterns until the interpreter ends
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    const nb::object error = maskwright::python_error(thrown);
    if (!error.is_valid()) std::rethrow_exception(thrown);
    PyErr_SetObject(error.type().ptr(), error.ptr());
  });
  maskwright::bind_grammars(module);
  maskwright::bind_vocabulary(module);
  maskwright::bind_matcher(module);
}
