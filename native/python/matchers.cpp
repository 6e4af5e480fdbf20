// Matchers, and the arrays that they fill.
#include "match/batch.hpp"
#include "python/calls.hpp"

namespace maskwright::python {
namespace {

class Mask {
 public:
  explicit Mask(nb::handle mask) {
    const bool is_buffer = PyObject_GetBuffer(mask.ptr(), &view_, PyBUF_RECORDS) == 0;
    if (is_buffer && has_rows_of_words()) return;
    is_buffer ? PyBuffer_Release(&view_) : PyErr_Clear();
    throw nb::type_error("the mask must be a writable int32 NumPy array of rows, such as allocate_mask() returns");
  }
  Mask(const Mask&) = delete;
  ~Mask() { PyBuffer_Release(&view_); }

  Span<u32> row(i64 index, u32 words) const {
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
  bool has_rows_of_words() const {
    if (view_.ndim != 2 || view_.itemsize != 4 || view_.shape[1] > kHuge) return false;
    const bool is_integer = view_.format[0] && std::strchr("iIlL", view_.format[0]) && !view_.format[1];
    const bool is_contiguous = view_.strides[1] == 4 || view_.shape[1] == 1;
    const bool is_aligned = view_.strides[0] % 4 == 0 && address(view_.buf) % 4 == 0;
    return is_integer && is_contiguous && is_aligned;
  }

  Py_buffer view_;
};

void fill_masks(nb::handle given, nb::handle array, std::optional<int> cores) {
  const nb::tuple owners(given);  // keeps the matchers alive without the GIL
  const Mask mask(array);
  std::vector<Matcher*> matchers;
  std::vector<Span<u32>> rows;
  for (nb::handle owner : owners) {
    Matcher* matcher = nullptr;
    if (!owner.is_none() && !nb::try_cast(owner, matcher)) {
      throw nb::type_error("fill_masks takes matchers, or None for a free row");
    }
    matchers.push_back(matcher);
    rows.push_back(mask.row(rows.size(), matcher ? matcher->mask_words() : 0));
  }
  require(cores.value_or(1) > 0, "threads must be at least 1");
  const std::vector<std::exception_ptr> failures = call([&] { return fill_rows(matchers, rows, cores); });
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

void make_matcher(Matcher* self, const GrammarHandle& grammar, const VocabularyHandle& vocabulary,
                  std::optional<i64> max_tokens, const std::optional<std::vector<i64>>& stop_ids) {
  call([&] { new (self) Matcher(*grammar.shared, vocabulary.shared, max_tokens, stop_ids); });
}

void make_borrower(Matcher* self, const GrammarHandle& grammar, const VocabularyHandle& vocabulary,
                   std::optional<i64> max_tokens, Allowance& allowance) {
  call([&] { new (self) Matcher(*grammar.shared, vocabulary.shared, max_tokens, std::nullopt, &allowance); });
}

void fill_mask(Matcher& self, nb::handle array, i64 row) {
  const Mask mask(array);
  call([&] { self.fill_mask(mask.row(row, self.mask_words())); });
}

std::size_t fill_draft_masks(Matcher& self, const std::vector<i64>& draft, nb::handle array, i64 row) {
  const Mask mask(array);
  std::vector<Span<u32>> rows;
  while (rows.size() <= draft.size()) rows.push_back(mask.row(row + i64(rows.size()), self.mask_words()));
  return call([&] { return self.fill_draft_masks(draft, rows); });
}

// A method of Matcher, as a call from Python.
template <auto kMethod, class... Arguments>
auto method(Matcher& self, Arguments... arguments) {
  return call([&] { return (self.*kMethod)(arguments...); });
}

}  // namespace

void bind_matcher(nb::module_& module) {
  auto fork = [](Matcher* self, Matcher& other) { call([&] { new (self) Matcher(other); }); };
  auto accept_bytes = [](Matcher& self, const nb::bytes& text) {
    return method<&Matcher::accept_bytes>(self, view(text));
  };
  auto stop_ids = [](const Matcher& self) { return nb::tuple(nb::cast(self.stop_ids())); };
  nb::class_<Matcher>(module, "Matcher", nb::is_weak_referenceable())
      .def("__init__", make_matcher, "program"_a, "vocabulary"_a, "max_tokens"_a.none(), "stop_ids"_a = nb::none())
      .def("__init__", fork, "other"_a)
      .def("__init__", make_borrower, "program"_a, "vocabulary"_a, "max_tokens"_a.none(), "allowance"_a,
           nb::keep_alive<1, 5>())
      .def("fill_mask", fill_mask, "mask"_a, "row"_a = 0)
      .def("fill_draft_masks", fill_draft_masks, "draft"_a, "mask"_a, "row"_a = 0)
      .def("accept", &method<&Matcher::accept, i64>, "token"_a)
      .def("grammar_allows", &method<&Matcher::grammar_allows, i64>, "token"_a)
      .def("rollback", &method<&Matcher::rollback, i64>, "count"_a = 1)
      .def("forced_tokens", [](Matcher& self) { return method<&Matcher::forced_tokens>(self, 0u); })
      .def("guess_tokens", &method<&Matcher::guess_tokens, i64, double>, "most"_a,
           "least_chance"_a = Guesser::kUsualChance)
      .def_prop_ro("can_stop", &method<&Matcher::can_stop>)
      .def_prop_ro("is_stopped", &method<&Matcher::is_stopped>)
      .def_prop_ro("tokens", &method<&Matcher::tokens>)
      .def_prop_ro("stop_ids", stop_ids)
      .def("_accept_bytes", accept_bytes, "text"_a)
      .def("_dump", &method<&Matcher::dump>);
  module.def("fill_masks", fill_masks, "matchers"_a, "mask"_a, "threads"_a = nb::none());
}

}  // namespace maskwright::python
