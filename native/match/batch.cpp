#include "match/batch.hpp"

#include <chrono>
#include <system_error>
#include <thread>

namespace maskwright {
namespace {

// Threads start for each batch, since a pool would not survive a fork. Each must have this much to do.
constexpr std::chrono::microseconds kWorkPerThread{200};
constexpr std::size_t kRowsPerEstimate = 16;

}  // namespace

std::vector<std::exception_ptr> fill_rows(const std::vector<Matcher*>& matchers, const std::vector<Span<u32>>& rows,
                                          std::optional<int> threads) {
  static const unsigned cores = std::thread::hardware_concurrency();
  Call::turns_slow();
  std::vector<std::exception_ptr> failures(rows.size());
  std::atomic<std::size_t> next{0};
  auto fill_next = [&] {
    const std::size_t row = next++;
    if (row >= rows.size()) return false;
    try {
      matchers[row] ? matchers[row]->fill_mask(rows[row]) : std::fill(rows[row].begin(), rows[row].end(), ~u32(0));
    } catch (...) {
      failures[row] = std::current_exception();
      std::fill(rows[row].begin(), rows[row].end(), 0);
    }
    return true;
  };

  std::vector<std::thread> workers;
  const auto began = std::chrono::steady_clock::now();
  for (std::size_t done = 1; fill_next(); ++done) {
    if (done % kRowsPerEstimate || !workers.empty()) continue;
    const auto left = (std::chrono::steady_clock::now() - began) / done * (rows.size() - done);
    const std::size_t wanted = std::min<std::size_t>(threads.value_or(cores), left / kWorkPerThread);
    try {
      while (workers.size() + 1 < wanted) {
        workers.emplace_back([&] {
          while (fill_next()) {
          }
        });
      }
    } catch (const std::system_error&) {  // the threads that did start share the rows
    }
  }
  for (std::thread& worker : workers) worker.join();
  return failures;
}

}  // namespace maskwright
