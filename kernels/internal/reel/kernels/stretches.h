#pragma once

#include <algorithm>

#include "reel/core/host_device.h"
#include "reel/kernels/extreme.h"

namespace reel::kernels {

/// An Extreme's tensors as both back ends go through them. A part is counted through [outer,
/// parts].
template <class T>
struct Stretches {
  explicit Stretches(const Extreme& extreme)
      : parts(extreme.values.size(1)),
        count(extreme.in.size(1)),
        inner(extreme.in.size(2)),
        stretch(extreme.stretch),
        sign(T(extreme.sign)),
        values(extreme.values.data<T>()),
        places(extreme.places.data<std::int64_t>()),
        in(extreme.in.data<T>()),
        names(extreme.names.data<std::int64_t>()) {}

  REEL_HOST_DEVICE std::int64_t first_row(std::int64_t part) const {
    return part % parts * stretch;
  }
  REEL_HOST_DEVICE std::int64_t rows(std::int64_t part) const {
    return std::min(stretch, count - first_row(part));
  }
  /// Where the part starts in `in`.
  REEL_HOST_DEVICE std::int64_t start(std::int64_t part) const {
    return (part / parts * count + first_row(part)) * inner;
  }

  /// `best` includes the sign, and `row` counts from the part's first.
  REEL_HOST_DEVICE void store(std::int64_t part, std::int64_t column, T best,
                              std::int64_t row) const {
    values[part * inner + column] = sign * best;
    if (places == nullptr) return;
    places[part * inner + column] =
        names != nullptr ? names[start(part) + row * inner + column] : first_row(part) + row;
  }

  std::int64_t parts, count, inner, stretch;
  T sign;
  T* values;
  std::int64_t* places;
  const T* in;
  const std::int64_t* names;
};

}  // namespace reel::kernels
