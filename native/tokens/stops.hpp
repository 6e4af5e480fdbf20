// The tokens that end a reply: a vocabulary's, or a request's own.
#pragma once

#include "tokens/trie.hpp"

namespace maskwright {

// No lock: it is immutable.
class Stops {
 public:
  explicit Stops(std::vector<u32> ids) : ids_(std::move(ids)) {
    std::sort(ids_.begin(), ids_.end());
    ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
  }

  const std::vector<u32>& ids() const { return ids_; }
  bool has(u32 token) const { return std::binary_search(ids_.begin(), ids_.end(), token); }
  bool operator==(const Stops& other) const { return ids_ == other.ids_; }

 private:
  std::vector<u32> ids_;
};

}  // namespace maskwright
