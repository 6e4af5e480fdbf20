// Matchers, and the masks that they fill.
#include "c/handles.hpp"
#include "match/batch.hpp"

using namespace maskwright;
using namespace maskwright::c;

namespace {

i64 saturated(u64 count) { return i64(std::min<u64>(count, kHuge)); }

Span<u32> row_for(const Matcher* matcher, u32* masks, std::size_t index, std::size_t words) {
  if (matcher && words < matcher->mask_words()) {
    throw std::invalid_argument("the mask has " + std::to_string(words) + " words and this vocabulary needs " +
                                std::to_string(matcher->mask_words()));
  }
  const Span<u32> first = array(masks, words);
  return {first.data + index * words, first.size};
}

// A host that ignores the failure must not sample from half a mask.
template <class Fill>
void fill_or_clear(Span<const Span<u32>> rows, Fill fill) {
  try {
    fill();
  } catch (const std::exception&) {
    for (const Span<u32> row : rows) std::fill(row.begin(), row.end(), 0);
    throw;
  }
}

}  // namespace

mw_status mw_matcher_new(const mw_grammar* grammar, const mw_vocabulary* vocabulary, const mw_matcher_options* options,
                         mw_matcher** matcher) {
  return create(matcher, [&] {
    const mw_matcher_options known = options_or_defaults(options);
    std::optional<i64> max_tokens;
    if (known.max_tokens) max_tokens = saturated(known.max_tokens);
    std::optional<std::vector<i64>> stop_ids;
    if (const auto ids = array(known.stop_ids, known.stop_count); ids.data) stop_ids.emplace(ids.begin(), ids.end());
    return new mw_matcher{Matcher(given(grammar).loaded->grammar, given(vocabulary).shared, max_tokens, stop_ids)};
  });
}

mw_status mw_matcher_fork(mw_matcher* matcher, mw_matcher** fork) {
  return create(fork, [&] { return new mw_matcher{Matcher(given(matcher).matcher)}; });
}

void mw_matcher_free(mw_matcher* matcher) { delete matcher; }

mw_status mw_matcher_fill(mw_matcher* handle, uint32_t* mask, size_t words) {
  return guarded([&] {
    Matcher& matcher = given(handle).matcher;
    const Span<u32> row = row_for(&matcher, mask, 0, words);
    fill_or_clear({&row, 1}, [&] { matcher.fill_mask(row); });
  });
}

mw_status mw_matcher_accept(mw_matcher* matcher, int32_t token) {
  bool is_refused = false;
  const mw_status status = guarded([&] { is_refused = !given(matcher).matcher.accept(token); });
  return is_refused ? report_refusal() : status;
}

mw_status mw_matcher_rollback(mw_matcher* matcher, size_t count) {
  return guarded([&] { given(matcher).matcher.rollback(saturated(count)); });
}

mw_status mw_matcher_set_tokens_left(mw_matcher* matcher, uint64_t left) {
  return guarded([&] { given(matcher).matcher.set_tokens_left(saturated(left)); });
}

int mw_matcher_is_stopped(mw_matcher* matcher) {
  bool is_stopped = false;
  guarded([&] { is_stopped = given(matcher).matcher.is_stopped(); });
  return is_stopped;
}

mw_status mw_matcher_can_stop(mw_matcher* matcher, int* can_stop) {
  return guarded([&] { given(can_stop) = given(matcher).matcher.can_stop(); });
}

mw_status mw_fill_masks(mw_matcher* const* handles, size_t count, uint32_t* masks, size_t words, uint32_t threads,
                        mw_status* statuses) {
  return guarded([&] {
    std::vector<Matcher*> matchers;
    std::vector<Span<u32>> rows;
    for (mw_matcher* handle : array(handles, count)) {
      matchers.push_back(handle ? &handle->matcher : nullptr);
      rows.push_back(row_for(matchers.back(), masks, rows.size(), words));
    }
    const auto cores = threads ? std::optional(int(saturated(threads))) : std::nullopt;
    std::exception_ptr first;
    for (const std::exception_ptr& failure : fill_rows(matchers, rows, cores)) {
      if (statuses) *statuses++ = failure ? report(failure) : MW_OK;
      if (!first) first = failure;
    }
    if (first) std::rethrow_exception(first);
  });
}

mw_status mw_matcher_fill_draft_masks(mw_matcher* handle, const int32_t* draft, size_t count, uint32_t* masks,
                                      size_t words, size_t* legal) {
  return guarded([&] {
    Matcher& matcher = given(handle).matcher;
    given(legal) = 0;
    const Span<const int32_t> tokens = array(draft, count);
    std::vector<Span<u32>> rows;
    while (rows.size() <= count) rows.push_back(row_for(&matcher, masks, rows.size(), words));
    fill_or_clear(span_of(rows), [&] { *legal = matcher.fill_draft_masks({tokens.begin(), tokens.end()}, rows); });
  });
}

mw_status mw_matcher_forced_tokens(mw_matcher* matcher, uint32_t held_back, int32_t* tokens, size_t capacity,
                                   size_t* count) {
  return guarded([&] {
    given(count) = 0;
    const Span<int32_t> room = array(tokens, capacity);
    const std::vector<u32> forced = given(matcher).matcher.forced_tokens(held_back);
    *count = std::min(forced.size(), capacity);
    std::copy_n(forced.begin(), *count, room.begin());
  });
}

mw_status mw_matcher_guess_tokens(mw_matcher* matcher, double least_chance, int32_t* tokens, size_t capacity,
                                  size_t* count) {
  return guarded([&] {
    given(count) = 0;
    const Span<int32_t> room = array(tokens, capacity);
    const double chance = least_chance == 0 ? Guesser::kUsualChance : least_chance;
    const std::vector<u32> guessed = given(matcher).matcher.guess_tokens(room.size, chance);
    std::copy(guessed.begin(), guessed.end(), room.begin());
    *count = guessed.size();
  });
}
