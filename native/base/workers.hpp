// System threads that a call starts and waits for: to share a batch, or for more stack.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/fuel.hpp"

namespace maskwright {

// There is no pool, since one would not survive a fork. When the caller is interrupted, so are its workers.
// Lock: `mutex_` guards `running_`. The rest belongs to the thread that made the object.
class Workers {
 public:
  Workers() = default;
  ~Workers();

  std::size_t size() const { return list_.size(); }
  // Returns false if the system has no thread to give. `work` must not throw.
  bool start(std::function<void()> work);
  void wait();

  static inline std::atomic<u64> started{0};  // in this process, for tests

 private:
  std::list<std::thread> list_;
  std::atomic<bool> is_cancelled_{false};
  std::mutex mutex_;
  std::condition_variable finished_;
  std::size_t running_ = 0;
};

// Runs `work` on the stack of a new worker, with this call's fuel.
void on_fresh_stack(const std::function<void()>& work);

// Wraps each recursion whose depth a spec or a vocabulary decides. A call then takes at most about kMostStack bytes of
// its caller's stack, however deep it goes.
template <class Work>
auto deeper(Work work) -> decltype(work()) {
  constexpr u64 kMostStack = 192 << 10;
  assert(Fuel::gauge.fuel);
  if (Fuel::stack_place() + kMostStack > Fuel::gauge.stack_top) return work();
  if constexpr (std::is_void_v<decltype(work())>) {
    on_fresh_stack(work);
  } else {
    decltype(work()) result{};
    on_fresh_stack([&] { result = work(); });
    return result;
  }
}

}  // namespace maskwright
