// The core's two kinds of lock, and what becomes of them in a forked child.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "base/fuel.hpp"

namespace maskwright {

// The process's one lock for publishing what threads share. Its holder only links in what it has already built: it
// never searches, spends steps or calls the host. `fork` takes it too, so a child finds all shared things whole.
class PublishLock {
 public:
  PublishLock();
  PublishLock(const PublishLock&) = delete;
  ~PublishLock();
};

// Held for a whole call, on what one matcher or its forks own. Nobody waits for it while holding the host's lock.
// `fork` cannot wait for it, so a child may find that its holder is gone.
class CallMutex {
 public:
  void lock() {
    if (forks_seen_.load(std::memory_order_acquire) != forks.load(std::memory_order_relaxed)) renew();
    if (!mutex_.try_lock()) wait();
    holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }
  void unlock() {
    holder_.store({}, std::memory_order_relaxed);
    mutex_.unlock();
  }

  // For the holder: a fork cut an earlier holder short, so what this guards may be half changed.
  bool is_orphaned = false;

  static inline std::atomic<u32> forks{0};  // between the first process and this one

 private:
  void renew();
  void wait();

  std::mutex mutex_;
  std::atomic<std::thread::id> holder_{};
  std::atomic<u32> forks_seen_{forks.load(std::memory_order_relaxed)};
};

using CallLock = std::lock_guard<CallMutex>;

}  // namespace maskwright
