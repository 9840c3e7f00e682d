#pragma once

#include "reel/kernels/attention.h"

namespace reel::kernels {

/// Turns each pair (x[j], x[j + width / 2]) of row i by the angle [i, j], or back by it. x and y
/// are as in attention.h.
struct Rotary {
  Tensor y, x;
  Tensor cos, sin;  // [rows, width / 2], contiguous
  bool back;
};
void run(const Cpu&, const Rotary&);
void run(const Cuda&, const Rotary&);

template <class T>
struct RotaryView {
  explicit RotaryView(const Rotary& kernel)
      : y(kernel.y),
        x(kernel.x),
        cos(kernel.cos.data<T>()),
        sin(kernel.sin.data<T>()),
        heads(kernel.x.size(1)),
        pairs(kernel.cos.size(1)),
        lines(kernel.x.numel() / (2 * pairs)),
        sign(kernel.back ? -1 : 1) {}

  /// A function that turns pair j of one of the `lines`: a head's row.
  REEL_HOST_DEVICE auto turn(std::int64_t line) const {
    const std::int64_t head = line % heads;
    const std::int64_t row = line / heads % x.first.rows;
    const std::int64_t batch = line / heads / x.first.rows;
    return [to = y.at(batch, head)[row], from = x.at(batch, head)[row], cos = cos + row * pairs,
            sin = sin + row * pairs, pairs = pairs, sign = T(sign)](std::int64_t j) {
      const T a = from[j];
      const T b = from[j + pairs];
      to[j] = a * cos[j] - b * (sign * sin[j]);
      to[j + pairs] = b * cos[j] + a * (sign * sin[j]);
    };
  }

  Heads<T> y, x;
  const T *cos, *sin;
  std::int64_t heads, pairs, lines, sign;
};

}  // namespace reel::kernels
