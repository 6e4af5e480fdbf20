// The one bound on a call into the core.
//
// A call starts with so many steps and bytes, and every loop and allocation draws on them. A step is about ten
// nanoseconds of work. The gauge belongs to the thread, so no signature carries it. Running out throws, so any code
// that spends must leave what it shares whole: it builds first, and publishes last.
//
// The same place keeps the host informed. Once a call turns out to be slow the host lets go of its lock (the GIL), and
// from then on it is asked now and then whether to go on.
#pragma once

#include <new>

#include "base/errors.hpp"

namespace maskwright {

// The fields of maskwright.Limits that the core reads.
struct Limits {
  u64 threads, search_states;
  u64 call_steps, call_bytes;
  u64 reply_steps, token_steps;
};

// For work that the size of its input bounds, such as building a trie.
inline constexpr Limits kNoLimits = {kHuge, kHuge, u64(1) << 61, u64(1) << 61, u64(1) << 61, 0};

// Whoever is calling on this thread, for as long as the object lives.
class Host {
 public:
  Host(const Host&) = delete;

  // Before the call waits, or works for long.
  static void turn_slow() {
    if (current_) current_->let_go();
  }
  // Throws `Interrupted` if the host wants the call to end.
  static void poll() {
    if (current_ && current_->is_interrupted()) throw Interrupted();
  }

 protected:
  Host() : outer_(current_) { current_ = this; }
  ~Host() { current_ = outer_; }
  virtual void let_go() = 0;
  virtual bool is_interrupted() = 0;

 private:
  static inline thread_local Host* current_ = nullptr;
  Host* const outer_;
};

class Fuel;

// No lock: each thread has its own. Outside a call it is full, and never read.
struct Gauge {
  i64 steps = INT64_MAX;  // until the next check
  i64 bytes = INT64_MAX / 2;
  u64 stack_top = 0;
  Fuel* fuel = nullptr;
};

class Fuel {
 public:
  static constexpr u64 kQuickSteps = 16'000;  // a call that takes more is slow

  // Lasts as long as the object. `limit` names the field that `steps` came from.
  Fuel(const Limits& limits, u64 steps, const char* limit)
      : limits_(limits), limit_(limit), steps_(steps), issued_(std::min(steps, kQuickSteps)), outer_(gauge) {
    gauge = {i64(issued_), i64(limits.call_bytes), outer_.fuel ? outer_.stack_top : stack_place(), this};
  }
  Fuel(const Fuel&) = delete;
  ~Fuel() { gauge = outer_; }

  u64 spent() const { return issued_ - gauge.steps; }

  static void spend(u64 steps) {
    if ((gauge.steps -= i64(steps)) < 0) gauge.fuel->check();
  }
  // It never calls the host, so it is safe under a lock.
  static void take(std::size_t bytes) {
    gauge.steps -= i64(bytes / kBytesPerStep);
    if ((gauge.bytes -= i64(bytes)) < 0) gauge.fuel->run_out_of_bytes();
  }
  static void give_back(std::size_t bytes) { gauge.bytes += i64(bytes); }
  static u64 spent_so_far() { return gauge.fuel->spent(); }
  static const Limits& limits() { return gauge.fuel->limits_; }

  static u64 stack_place() { return address(__builtin_frame_address(0)); }
  static inline thread_local Gauge gauge;

 private:
  static constexpr std::size_t kBytesPerStep = 16;  // fresh memory takes time too

  void check();
  [[noreturn]] void run_out_of_bytes() const;

  const Limits& limits_;
  const char* const limit_;
  const u64 steps_;
  u64 issued_;  // to the gauge so far
  const Gauge outer_;
};

[[noreturn]] void run_out_of_memory();

// The steps that a series of calls may still take: those of one reply, or the questions of one compile.
// No lock: it has one owner.
class Allowance {
 public:
  explicit Allowance(const Limits& limits) : limits_(limits), left_(limits.reply_steps) {}

  const Limits& limits() const { return limits_; }
  u64 left() const { return left_; }

  // Savings stop at `reply_steps`, or a long cheap start would pay for a stall.
  void earn(u64 steps) { left_ = std::max(left_, std::min(left_, limits_.reply_steps) + steps); }

  void pay(u64 steps) { left_ -= std::min(left_, steps); }

  // Runs one call on fuel of its own. It gets `at_least` steps even if the allowance is used up.
  template <class Work>
  auto run(Work work, u64 at_least = 0) {
    const u64 available = std::max(left_, at_least);
    const bool is_short = available < limits_.call_steps;
    const Fuel fuel(limits_, is_short ? available : limits_.call_steps, is_short ? "reply_steps" : "call_steps");
    const Bill bill{fuel, *this};
    try {
      return work();
    } catch (const std::bad_alloc&) {
      run_out_of_memory();
    }
  }

 private:
  struct Bill {
    const Fuel& fuel;
    Allowance& allowance;
    ~Bill() { allowance.pay(fuel.spent()); }
  };

  Limits limits_;
  u64 left_;
};

}  // namespace maskwright
