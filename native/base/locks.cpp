#include "base/locks.hpp"

#if __has_include(<pthread.h>)
#include <pthread.h>
#endif

namespace maskwright {
namespace {

std::mutex publishing;

#if __has_include(<pthread.h>)
void before_fork() { publishing.lock(); }
void in_parent() { publishing.unlock(); }
void in_child() {
  ++CallMutex::forks;
  publishing.unlock();
}
[[maybe_unused]] const int kHandlesForks = pthread_atfork(before_fork, in_parent, in_child);
#endif

}  // namespace

PublishLock::PublishLock() { publishing.lock(); }
PublishLock::~PublishLock() { publishing.unlock(); }

// No thread of this process has locked it yet, so any holder is a thread of the parent.
void CallMutex::renew() {
  const PublishLock lock;
  if (forks_seen_ == forks) return;
  if (mutex_.try_lock()) {
    mutex_.unlock();
  } else {
    new (&mutex_) std::mutex;
    holder_ = std::thread::id();
    is_orphaned = true;
  }
  forks_seen_ = forks.load();
}

void CallMutex::wait() {
  if (holder_.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
    throw std::logic_error("a signal handler may not use a matcher, or a fork of one, whose call it has interrupted");
  }
  Host::turn_slow();
  mutex_.lock();
}

}  // namespace maskwright
