#include "c/failure.hpp"

namespace maskwright::c {
namespace {

thread_local mw_error last_error = {MW_OK, "", "", 0, 0, "", 0};

Failure as_failure(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Failure& failure) {
    return failure;
  } catch (const LimitError& passed) {
    Failure failure(MW_LIMIT_ERROR, passed.what());
    failure.limit = passed.limit ? passed.limit : "";
    return failure;
  } catch (const BudgetError& budget) {
    Failure failure(MW_BUDGET_ERROR, std::to_string(budget.given) + " tokens are too few for a complete reply; " +
                                         std::to_string(budget.needed) + " would do");
    failure.needed = budget.needed;
    return failure;
  } catch (const GrammarError& refusal) {
    return {MW_GRAMMAR_ERROR, refusal.what()};
  } catch (const DeadEndError& dead_end) {
    return {MW_DEAD_END, dead_end.what()};
  } catch (const std::invalid_argument& error) {
    return {MW_INVALID_ARGUMENT, error.what()};
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return {MW_INTERNAL_ERROR, error.what()};
  }
}

mw_status report_fixed(mw_status status, const char* message) {
  last_error = {status, message, "", 0, 0, "", 0};
  return status;
}

}  // namespace

mw_status report(const std::exception_ptr& thrown) noexcept {
  try {
    thread_local Failure kept(MW_OK, "");  // owns the texts
    kept = as_failure(thrown);
    last_error = {kept.status, kept.what(),        kept.pointer.c_str(), kept.line,
                  kept.column, kept.limit.c_str(), kept.needed};
    return kept.status;
  } catch (const std::bad_alloc&) {
    return report_fixed(MW_LIMIT_ERROR, "the system has no memory left for this call");
  }
}

mw_status report_refusal() noexcept { return report_fixed(MW_REFUSED, "the token is not allowed here"); }

}  // namespace maskwright::c

const mw_error* mw_last_error() { return &maskwright::c::last_error; }
uint32_t mw_interface_version() { return MW_INTERFACE_VERSION; }
const char* mw_version() { return MASKWRIGHT_VERSION; }
