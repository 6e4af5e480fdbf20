// The errors of the C interface, and the guard that turns whatever is thrown into one.
#pragma once

#include <maskwright.h>

#include <exception>

#include "base/errors.hpp"

namespace maskwright::c {

// No lock: it is not changed once it is thrown.
struct Failure : std::exception {
  Failure(mw_status status, std::string message) : status(status), message(std::move(message)) {}
  const char* what() const noexcept override { return message.c_str(); }

  mw_status status;
  std::string message, pointer, limit;
  u32 line = 0, column = 0;
  u64 needed = 0;
};

// Makes it this thread's last error.
mw_status report(const std::exception_ptr& thrown) noexcept;
// Without the cost of a throw, since hosts try tokens that they expect to fail.
mw_status report_refusal() noexcept;

template <class Work>
mw_status guarded(Work work) noexcept {
  try {
    work();
    return MW_OK;
  } catch (const std::exception&) {
    return report(std::current_exception());
  }
}

}  // namespace maskwright::c
