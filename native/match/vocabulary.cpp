#include "match/vocabulary.hpp"

namespace maskwright {
namespace {

std::atomic<u64> vocabulary_count{0};

std::shared_ptr<const Stops> stops_below(u32 size, std::vector<u32> ids) {
  ids.erase(std::remove_if(ids.begin(), ids.end(), [&](u32 id) { return id >= size; }), ids.end());
  return std::make_shared<const Stops>(std::move(ids));
}

}  // namespace

Vocabulary::Vocabulary(const std::vector<std::string_view>& tokens, const std::vector<u32>& control_ids,
                       std::vector<u32> stop_ids, u32 size, bool drops_leading_space, std::size_t cache_bytes)
    : id(++vocabulary_count),
      cache_bytes(cache_bytes),
      stops(stops_below(size, std::move(stop_ids))),
      trie(Allowance(kNoLimits).run([&] {
        Host::turn_slow();
        return std::make_shared<const Trie>(tokens, control_ids, stops->ids(), size, drops_leading_space);
      })),
      sieve_(Allowance(kNoLimits).run([&] { return std::make_shared<const Sieve>(*trie); })),
      cache_(empty_cache()) {}

// It is everyone's, so no call pays for it.
std::shared_ptr<Cache> Vocabulary::empty_cache() const {
  return Allowance(kNoLimits).run([&] { return std::make_shared<Cache>(trie, sieve_, stops); });
}

std::shared_ptr<Cache> Vocabulary::current() {
  const PublishLock lock;
  return cache_;
}

std::shared_ptr<Cache> Vocabulary::cache() {
  const std::shared_ptr<Cache> seen = current();  // If it is the last owner, it frees the cache outside the lock.
  if (seen->bytes() <= full_bytes()) return seen;
  const std::shared_ptr<Cache> empty = empty_cache();
  const PublishLock lock;
  if (cache_ == seen) cache_ = empty;
  return cache_;
}

std::size_t Vocabulary::cached_bytes() { return current()->bytes(); }

}  // namespace maskwright
