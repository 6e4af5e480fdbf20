// Reads an array of integers that came from outside, checking each.
#pragma once

#include <vector>

#include "base/errors.hpp"

namespace maskwright {

class Reader {
 public:
  explicit Reader(const std::vector<i64>& code) : code_(code) {}

  bool done() const { return place_ == code_.size(); }
  i64 between(i64 least, i64 most) {
    require(!done() && code_[place_] >= least && code_[place_] <= most, "malformed grammar code");
    return code_[place_++];
  }
  u32 below(std::size_t end) { return u32(between(0, i64(end) - 1)); }
  // A number of things that the code goes on to list.
  u32 size() { return below(code_.size() - place_); }
  u32 least() { return below(kHuge); }
  u32 most() { return u32(between(-1, kHuge)); }  // -1 becomes kInfinite
  bool flag() { return below(2); }

 private:
  const std::vector<i64>& code_;
  std::size_t place_ = 0;
};

}  // namespace maskwright
