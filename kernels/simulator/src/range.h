#pragma once

#include <cstddef>
#include <cstdint>

namespace reel::sim {

/// A run of addresses.
struct Range {
  std::byte* begin = nullptr;
  std::size_t size = 0;

  Range() = default;
  Range(const void* first, std::size_t bytes)
      : begin(static_cast<std::byte*>(const_cast<void*>(first))), size(bytes) {}

  std::byte* end() const { return begin + size; }

  /// An empty range may stand at the end, as a pointer may stand one past an array.
  bool contains(Range part) const {
    const std::size_t offset = std::uintptr_t(part.begin) - std::uintptr_t(begin);
    return offset <= size && part.size <= size - offset;
  }
};

/// Every bit set: NaN as a float or double, and an index far out of range.
inline constexpr std::byte unset_byte{0xff};

}  // namespace reel::sim
