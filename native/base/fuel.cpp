#include "base/fuel.hpp"

#include <string_view>

namespace maskwright {
namespace {

// Asking Python means waiting for the GIL, which can take 5 ms.
constexpr u64 kStepsBetweenPolls = 4'000'000;

}  // namespace

void Fuel::check() {
  const u64 used = spent();
  if (used > steps_) {
    const std::string advice = "; simplify the spec, make it less ambiguous, or raise the limit";
    if (std::string_view(limit_) == "call_steps") {
      throw LimitError(limit_, "one call takes more than Limits.call_steps=" + std::to_string(steps_) + advice);
    }
    throw LimitError(limit_,
                     "the calls so far take more than Limits.reply_steps=" + std::to_string(limits_.reply_steps) +
                         " and Limits.token_steps=" + std::to_string(limits_.token_steps) + " for each token" + advice);
  }
  const bool was_slow = issued_ > kQuickSteps;
  issued_ = std::min(steps_, used + kStepsBetweenPolls);
  gauge.steps = i64(issued_ - used);
  Host::turn_slow();
  if (was_slow) Host::poll();
}

void Fuel::run_out_of_bytes() const {
  throw LimitError("call_bytes",
                   "one call needs more memory than Limits.call_bytes=" + std::to_string(limits_.call_bytes) +
                       "; simplify the spec, make it less ambiguous, or raise the limit");
}

void run_out_of_memory() {
  throw LimitError(nullptr, "the system has no memory left for this call; lower Limits.call_bytes and cache_bytes");
}

}  // namespace maskwright
