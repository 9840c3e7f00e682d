// Images are [N, C, H, W] in shape, and dense [N, H, W, C] in memory. No side is empty.
#pragma once

#include <algorithm>
#include <cstdint>

#include "reel/core/integers.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// As PyTorch's modes of interpolate. `area` is adaptive average pooling.
enum class Resampling : std::uint8_t { area, nearest, linear, cubic };

/// Brings `from` to the size of `to`. As the gradient, `from` is the output's side.
struct Resample {
  Tensor to, from;
  Resampling how;
  bool align_corners, gradient;
};
void run(const Cpu&, const Resample&);
void run(const Cuda&, const Resample&);

/// One side. It knows both the inputs of an output and the outputs of an input, so the gradient
/// gathers just as the forward pass does.
template <class T>
class ResampleAxis {
 public:
  struct Span {
    std::int64_t begin, end;
  };

  ResampleAxis(const Resample& kernel, int dim)
      : how_(kernel.how),
        gradient_(kernel.gradient),
        in_((gradient_ ? kernel.to : kernel.from).size(dim)),
        out_((gradient_ ? kernel.from : kernel.to).size(dim)),
        reach_(how_ == Resampling::cubic ? 2 : 1),
        scale_(kernel.align_corners ? T(in_ - 1) / T(out_ - 1) : T(in_) / T(out_)),
        centre_(kernel.align_corners ? 0 : T(0.5)) {
    if (kernel.align_corners && out_ <= 1) scale_ = 0;
  }

  REEL_HOST_DEVICE std::int64_t to() const { return gradient_ ? in_ : out_; }
  REEL_HOST_DEVICE std::int64_t from() const { return gradient_ ? out_ : in_; }

  /// The places of `from` that may have a weight for this one of `to`.
  REEL_HOST_DEVICE Span sources(std::int64_t place) const {
    if (how_ == Resampling::area) return overlap(place, to(), from());
    if (how_ == Resampling::nearest) {
      if (!gradient_) return {place * in_ / out_, place * in_ / out_ + 1};
      return {ceil_div(place * out_, in_), ceil_div((place + 1) * out_, in_)};
    }
    if (!gradient_) {
      const std::int64_t left = floor_of(position(place));
      return {inside(left + 1 - reach_), inside(left + reach_) + 1};
    }
    if (scale_ == 0) return {0, out_};
    const auto output_at = [&](std::int64_t input) {
      return floor_of((T(input) + centre_) / scale_ - centre_);
    };
    return {place <= reach_ ? 0 : output_at(place - reach_),
            place + reach_ + 1 >= in_ ? out_ : std::min(output_at(place + reach_) + 2, +out_)};
  }

  REEL_HOST_DEVICE T weight(std::int64_t place, std::int64_t source) const {
    const std::int64_t output = gradient_ ? source : place;
    const std::int64_t input = gradient_ ? place : source;
    if (how_ == Resampling::nearest) return 1;
    if (how_ == Resampling::area) {
      const Span window = overlap(output, out_, in_);
      return 1 / T(window.end - window.begin);
    }
    const T at = position(output);
    T sum = 0;  // at an edge, several taps read one input
    for (std::int64_t tap = floor_of(at) + 1 - reach_; tap <= floor_of(at) + reach_; ++tap) {
      if (inside(tap) == input) sum += filter(at > T(tap) ? at - T(tap) : T(tap) - at);
    }
    return sum;
  }

 private:
  REEL_HOST_DEVICE static Span overlap(std::int64_t place, std::int64_t own, std::int64_t other) {
    return {place * other / own, ceil_div((place + 1) * other, own)};
  }
  REEL_HOST_DEVICE static std::int64_t floor_of(T x) {
    const auto whole = static_cast<std::int64_t>(x);
    return T(whole) > x ? whole - 1 : whole;
  }
  REEL_HOST_DEVICE std::int64_t inside(std::int64_t input) const {
    return input < 0 ? 0 : std::min(input, in_ - 1);
  }
  REEL_HOST_DEVICE T position(std::int64_t output) const {
    return scale_ * (T(output) + centre_) - centre_;
  }
  // A triangle, or Keys' cubic with a = -0.75.
  REEL_HOST_DEVICE T filter(T x) const {
    if (how_ == Resampling::linear) return 1 - x;
    return x <= 1 ? (T(1.25) * x - T(2.25)) * x * x + 1 : T(-0.75) * (((x - 5) * x + 8) * x - 4);
  }

  Resampling how_;
  bool gradient_;
  std::int64_t in_, out_, reach_;
  T scale_, centre_;
};

template <class T>
class ResampleWindows {
 public:
  explicit ResampleWindows(const Resample& kernel) : rows_(kernel, 2), columns_(kernel, 3) {}

  /// Calls visit(source, weight) for a pixel of `to`. Pixels are numbered through the whole batch.
  template <class Visit>
  REEL_HOST_DEVICE void for_each_source(std::int64_t pixel, const Visit& visit) const {
    const std::int64_t line = pixel / columns_.to();
    const std::int64_t column = pixel - line * columns_.to();
    const std::int64_t image = line / rows_.to();
    const std::int64_t row = line - image * rows_.to();
    const auto down = rows_.sources(row);
    const auto across = columns_.sources(column);
    for (std::int64_t i = down.begin; i < down.end; ++i) {
      const T of_row = rows_.weight(row, i);
      for (std::int64_t j = across.begin; of_row != 0 && j < across.end; ++j) {
        const T weight = of_row * columns_.weight(column, j);
        if (weight != 0) visit((image * rows_.from() + i) * columns_.from() + j, weight);
      }
    }
  }

 private:
  ResampleAxis<T> rows_, columns_;
};

}  // namespace reel::kernels
