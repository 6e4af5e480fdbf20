// A model's tokens, and the cache that all matchers on them share.
#pragma once

#include "budget/pricer.hpp"

namespace maskwright {

// Safe on any thread; see tables.hpp. One that is full is replaced, and dies when its last matcher has moved on.
struct Cache {
  Cache(std::shared_ptr<const Trie> tokens, std::shared_ptr<const Sieve> tables,
        std::shared_ptr<const Stops> usual_stops)
      : trie(std::move(tokens)),
        sieve(std::move(tables)),
        stops(std::move(usual_stops)),
        store(*trie, *sieve),
        pricer(store, *stops, store.arena) {}

  std::size_t bytes() const { return store.arena.bytes(); }

  const std::shared_ptr<const Trie> trie;
  const std::shared_ptr<const Sieve> sieve;
  const std::shared_ptr<const Stops> stops;
  Store store;
  Pricer pricer;
};

// Lock: the PublishLock guards `cache_`. The rest is immutable.
class Vocabulary {
 public:
  // `tokens[id]` are a token's bytes, or a control token's text. Ids from `size` on are ignored.
  Vocabulary(const std::vector<std::string_view>& tokens, const std::vector<u32>& control_ids,
             std::vector<u32> stop_ids, u32 size, bool drops_leading_space, std::size_t cache_bytes);

  // One that is not full.
  std::shared_ptr<Cache> cache();
  std::size_t cached_bytes();
  // Half the budget, since the cache that replaces a full one grows while that is still in use.
  std::size_t full_bytes() const { return cache_bytes / 2; }

  const u64 id;  // never reused, so a grammar may remember it
  const std::size_t cache_bytes;
  const std::shared_ptr<const Stops> stops;
  const std::shared_ptr<const Trie> trie;

 private:
  std::shared_ptr<Cache> current();
  std::shared_ptr<Cache> empty_cache() const;

  const std::shared_ptr<const Sieve> sieve_;
  std::shared_ptr<Cache> cache_;
};

}  // namespace maskwright
