#include "match/batch.hpp"

#include <chrono>

#include "base/workers.hpp"

namespace maskwright {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds kWorkPerCore{200};  // less is not worth a worker's start
constexpr std::size_t kRowsPerEstimate = 16;
const unsigned kCores = std::thread::hardware_concurrency();

}  // namespace

std::vector<std::exception_ptr> fill_rows(const std::vector<Matcher*>& matchers, const std::vector<Span<u32>>& rows,
                                          std::optional<int> cores) {
  Host::turn_slow();
  std::vector<std::exception_ptr> failures(rows.size());
  std::atomic<std::size_t> next{0};
  auto fill_next = [&] {
    const std::size_t row = next++;
    if (row >= rows.size()) return false;
    try {
      if (matchers[row]) {
        matchers[row]->fill_mask(rows[row]);
      } else {
        std::fill(rows[row].begin(), rows[row].end(), ~u32(0));
      }
    } catch (const Interrupted&) {
      next = rows.size();
      throw;
    } catch (const std::exception&) {
      failures[row] = std::current_exception();
      std::fill(rows[row].begin(), rows[row].end(), 0);
    }
    return true;
  };
  auto fill_rest = [&] {
    try {
      while (fill_next()) continue;
    } catch (const Interrupted&) {  // The caller knows.
    }
  };

  Workers workers;
  const Clock::time_point began = Clock::now();
  for (std::size_t done = 1; fill_next(); ++done) {
    if (done % kRowsPerEstimate || workers.size()) continue;
    const auto left = (Clock::now() - began) / done * (rows.size() - done);
    const std::size_t wanted = std::min<std::size_t>(cores.value_or(kCores), left / kWorkPerCore);
    while (workers.size() + 1 < wanted && workers.start(fill_rest)) continue;
  }
  if (workers.size()) workers.wait();
  return failures;
}

}  // namespace maskwright
