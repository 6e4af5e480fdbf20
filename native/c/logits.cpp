// Applies a mask to logits in host memory.
#include "apply/kernels.hpp"
#include "c/arguments.hpp"

using namespace maskwright;
using namespace maskwright::c;

mw_status mw_apply_mask(void* logits, int type, size_t width, size_t offset, const uint32_t* mask, size_t words) {
  auto store = [&](auto minus_infinity) {
    using Element = decltype(minus_infinity);
    apply::mask_row(apply::kernels<Element>()[0].run, array(static_cast<char*>(logits), width).data, sizeof(Element),
                    width, array(mask, words).data, words, offset, minus_infinity);
  };
  return guarded([&] {
    switch (type) {
      case MW_FLOAT16:
        return store(u16(0xFC00));
      case MW_BFLOAT16:
        return store(u16(0xFF80));
      case MW_FLOAT32:
        return store(u32(0xFF800000));
      case MW_FLOAT64:
        return store(u64(0xFFF0000000000000));
    }
    throw std::invalid_argument("the type of the logits is no mw_type");
  });
}
