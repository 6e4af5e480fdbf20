// Finds the Python that runs the compile worker. maskwright.h gives the order.
#pragma once

#include <string>
#include <vector>

namespace maskwright::c {

struct Interpreter {
  std::string path;                      // absolute
  std::vector<std::string> search_path;  // before its own
};

// `chosen` is the caller's choice, or empty.
Interpreter find_interpreter(const std::string& chosen);

// Throws MW_NO_COMPILER, with what to install.
[[noreturn]] void fail_to_start(const std::string& cause);

}  // namespace maskwright::c
