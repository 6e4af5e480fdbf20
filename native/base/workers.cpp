#include "base/workers.hpp"

#include <chrono>
#include <exception>
#include <system_error>
#include <utility>

namespace maskwright {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenPolls{40};
constexpr u64 kStepsToStart = 8000;
constexpr std::size_t kStackBytes = 512 << 10;

class WorkerHost final : public Host {
 public:
  explicit WorkerHost(const std::atomic<bool>& is_cancelled) : is_cancelled_(is_cancelled) {}

 private:
  void let_go() override {}
  bool is_interrupted() override { return is_cancelled_; }

  const std::atomic<bool>& is_cancelled_;
};

}  // namespace

Workers::~Workers() {
  is_cancelled_ = true;
  for (std::thread& worker : list_) worker.join();
}

bool Workers::start(std::function<void()> work) {
  Host::turn_slow();
  const std::lock_guard lock(mutex_);
  try {
    list_.emplace_back([this, work = std::move(work)] {
      const WorkerHost host(is_cancelled_);
      work();
      const std::lock_guard own(mutex_);
      --running_;
      finished_.notify_one();
    });
  } catch (const std::system_error&) {
    return false;
  }
  ++running_;
  ++started;
  return true;
}

void Workers::wait() {
  for (;; Host::poll()) {
    std::unique_lock lock(mutex_);
    if (finished_.wait_for(lock, kTimeBetweenPolls, [&] { return running_ == 0; })) return;
  }
}

void on_fresh_stack(const std::function<void()>& work) {
  Fuel::spend(kStepsToStart);
  Fuel::take(kStackBytes);
  Gauge lent = Fuel::gauge;
  std::exception_ptr failure;
  Workers workers;
  const bool started = workers.start([&] {
    Fuel::gauge = {lent.steps, lent.bytes, Fuel::stack_place(), lent.fuel};
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    lent = std::exchange(Fuel::gauge, {});
  });
  if (!started) throw std::bad_alloc();
  workers.wait();
  Fuel::gauge.steps = lent.steps;
  Fuel::gauge.bytes = lent.bytes;
  Fuel::give_back(kStackBytes);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace maskwright
