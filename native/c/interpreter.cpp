#include "c/interpreter.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>

#include "c/failure.hpp"

namespace maskwright::c {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRecord = "maskwright-compiler.txt";  // as cli/library.py writes it

fs::path own_folder() {
  Dl_info self;
  std::error_code ignored;
  return dladdr(kRecord, &self) ? fs::canonical(self.dli_fname, ignored).parent_path() : fs::path();
}

// Found as the library loads, since its name may be relative to a folder that the host then leaves.
const std::string kFolder = own_folder();

// The interpreter, and then its search path, a line each.
std::optional<Interpreter> recorded() {
  std::ifstream file(fs::path(kFolder) / kRecord);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    line.erase(line.find_last_not_of('\r') + 1);
    if (!line.empty()) lines.push_back(line);
  }
  if (lines.empty()) return {};
  return Interpreter{lines[0], {lines.begin() + 1, lines.end()}};
}

// A wheel runs no code as it is installed, so only the place tells: PREFIX/lib/pythonX.Y/PACKAGES/maskwright/lib. A
// user's own packages, and Debian's local ones, belong to the system's interpreter.
std::optional<Interpreter> installed() {
  const fs::path package = fs::path(kFolder).parent_path(), packages = package.parent_path();
  const fs::path name = packages.parent_path().filename(), prefix = packages.parent_path().parent_path().parent_path();
  if (package.filename() != "maskwright" || name.string().rfind("python3", 0) != 0) return {};
  for (const fs::path& folder : {prefix / "bin", fs::path("/usr/local/bin"), fs::path("/usr/bin")}) {
    if (access((folder / name).c_str(), X_OK) == 0) return Interpreter{folder / name, {packages}};
  }
  return {};
}

std::optional<Interpreter> first_found(const std::string& chosen) {
  if (!chosen.empty()) return Interpreter{chosen, {}};
  if (const char* named = std::getenv("MASKWRIGHT_PYTHON"); named && *named) return Interpreter{named, {}};
  if (kFolder.empty()) return {};
  if (auto found = recorded()) return found;
  return installed();
}

}  // namespace

Interpreter find_interpreter(const std::string& chosen) {
  const std::optional<Interpreter> found = first_found(chosen);
  if (!found) fail_to_start("no Python is known");
  if (found->path[0] != '/') fail_to_start(found->path + " is not an absolute path");
  return *found;
}

void fail_to_start(const std::string& cause) {
  throw Failure(MW_NO_COMPILER, "the compiler cannot start: " + cause +
                                    "; install Python 3.10 or later with the package maskwright, and then set "
                                    "MASKWRIGHT_PYTHON to that interpreter or run `maskwright library --install " +
                                    kFolder + "`. Stored grammars need neither.");
}

}  // namespace maskwright::c
