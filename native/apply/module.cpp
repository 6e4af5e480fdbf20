// maskwright._apply: the CPU side of apply_mask. It checks whatever could take it outside its arrays; the messages
// that users see come from masks/apply.py.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <vector>

#include "kernels.hpp"

namespace nb = nanobind;
using namespace nb::literals;

namespace maskwright::apply {
namespace {

using Logits = nb::ndarray<nb::ndim<2>, nb::device::cpu>;
using Words = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;
using Rows = std::optional<std::vector<size_t>>;

// Getting the GIL back can cost milliseconds, so it is kept for a few rows, which take microseconds.
constexpr size_t kElementsWithGil = size_t{1} << 20;

template <class Element>
void mask_rows_of(const Logits& logits, const Words& mask, size_t offset, Element fill, const Rows& rows,
                  const Rows& mask_rows, size_t kernel) {
  const Kernel<Element> run = kernels<Element>().at(kernel).run;
  const size_t count = rows ? rows->size() : logits.shape(0);
  constexpr ptrdiff_t size = sizeof(Element);
  std::optional<nb::gil_scoped_release> released;
  if (count * logits.shape(1) > kElementsWithGil) released.emplace();
  for (size_t place = 0; place < count; ++place) {
    const ptrdiff_t row = rows ? (*rows)[place] : place, source = rows ? (*mask_rows)[place] : place;
    mask_row(run, static_cast<char*>(logits.data()) + row * logits.stride(0) * size, logits.stride(1) * size,
             logits.shape(1), static_cast<const uint32_t*>(mask.data()) + source * mask.stride(0), mask.shape(1),
             offset, fill);
  }
}

bool within(const std::vector<size_t>& rows, size_t height) {
  return std::all_of(rows.begin(), rows.end(), [=](size_t row) { return row < height; });
}

void apply(const Logits& logits, const Words& mask, size_t offset, uint64_t fill, const Rows& rows,
           const Rows& mask_rows, size_t kernel) {
  const bool adjacent = mask.size() == 0 || mask.shape(1) == 1 || mask.stride(1) == 1;
  if (mask.itemsize() != 4 || !adjacent || reinterpret_cast<uintptr_t>(mask.data()) % 4)
    throw nb::value_error("each row of the mask must be adjacent, aligned 32-bit words");
  const bool paired = rows ? mask_rows && rows->size() == mask_rows->size() && within(*rows, logits.shape(0)) &&
                                 within(*mask_rows, mask.shape(0))
                           : !mask_rows && logits.shape(0) <= mask.shape(0);
  if (!paired) throw nb::index_error("the rows of the logits and of the mask do not pair up");
  if (logits.size() == 0) return;
  switch (logits.itemsize()) {
    case 2: return mask_rows_of(logits, mask, offset, static_cast<uint16_t>(fill), rows, mask_rows, kernel);
    case 4: return mask_rows_of(logits, mask, offset, static_cast<uint32_t>(fill), rows, mask_rows, kernel);
    case 8: return mask_rows_of(logits, mask, offset, fill, rows, mask_rows, kernel);
    default: throw nb::type_error("the logits must have elements of 16, 32 or 64 bits");
  }
}

}  // namespace
}  // namespace maskwright::apply

NB_MODULE(_apply, module) {
  std::vector<std::string> names;
  for (const auto& kernel : maskwright::apply::kernels<uint32_t>()) names.emplace_back(kernel.name);
  module.attr("KERNELS") = names;
  // Without noconvert, nanobind could hand over a copy of the logits.
  module.def("apply", &maskwright::apply::apply, "logits"_a.noconvert(), "mask"_a.noconvert(), "offset"_a, "fill"_a,
             "rows"_a.none(), "mask_rows"_a.none(), "kernel"_a = 0);
}
