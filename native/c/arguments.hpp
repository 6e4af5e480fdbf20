// Checks of what a caller passes.
#pragma once

#include <cstring>
#include <memory>
#include <string_view>

#include "c/failure.hpp"

namespace maskwright::c {

template <class T>
T& given(T* pointer) {
  require(pointer, "an argument that is needed is NULL");
  return *pointer;
}

template <class T>
Span<T> array(T* data, std::size_t count) {
  require(data || !count, "an array is NULL, but its size is not 0");
  require(count < kHuge, "an array or a text may have at most 2147483646 entries");
  return {data, u32(count)};
}

inline std::string_view text(const void* data, std::size_t size) {
  return {array(static_cast<const char*>(data), size).data, size};
}

// The caller's struct may be that of an older or a newer header.
template <class Options>
Options options_or_defaults(const Options* options) {
  constexpr std::size_t kLargest = 4096;
  Options known{};
  if (!options) return known;
  require(options->size >= sizeof options->size && options->size <= kLargest, "set the options' size to their sizeof");
  std::memcpy(&known, options, std::min(options->size, sizeof known));
  const std::string_view bytes = text(options, options->size);
  require(bytes.find_first_not_of('\0', sizeof known) == bytes.npos,
          "an option is newer than this library; upgrade it");
  return known;
}

// `make` returns a new handle.
template <class Handle, class Make>
mw_status create(Handle** result, Make make) noexcept {
  return guarded([&] {
    given(result) = nullptr;
    *result = make();
  });
}

}  // namespace maskwright::c
