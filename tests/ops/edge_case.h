// The fixture for inputs on which frameworks have been known to go wrong.
#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/kernels/tensors.h"

#include "support/device.h"
#include "support/errors.h"
#include "support/simd.h"
#include "support/tensors.h"
#include "trial.h"

namespace reel::testing {

using std::int64_t;
using Numbers = std::vector<double>;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// Counts that put a value in a vector's body, in its tail and in another warp.
inline constexpr std::array<int64_t, 4> widths{1, 16, 67, 257};

inline Numbers repeated(const Numbers& pattern, int64_t times) {
  Numbers numbers;
  for (int64_t i = 0; i < times; ++i) numbers.insert(numbers.end(), pattern.begin(), pattern.end());
  return numbers;
}

class EdgeCase : public ::testing::Test {
 protected:
  /// Runs `body` in both dtypes, on every SIMD target.
  void in_every_setting(const std::function<void()>& body) {
    for_each_target(options.device, [&] {
      for (const DType dtype : {DType::float32, DType::float64}) {
        SCOPED_TRACE(to_string(dtype));
        options.dtype = dtype;
        body();
      }
    });
  }
  void at_every_width(const std::function<void(int64_t)>& body) {
    for (const int64_t width : widths) {
      SCOPED_TRACE(width);
      in_every_setting([&] { body(width); });
    }
  }

  Tensor tensor(const Numbers& numbers, const Shape& shape) const {
    return make_tensor({shape, numbers}, options);
  }
  Tensor filled(const Shape& shape, double value) const {
    return tensor(Numbers(shape.numel(), value), shape);
  }
  Tensor indices(const std::vector<int64_t>& values) const {
    return Tensor::from(values).to(options.device);
  }

  /// The output of `op`; the gradient of its sum goes to the parameters.
  static Numbers differentiate(const std::function<Var()>& op) {
    Tape tape;
    const Var y = op();
    tape.backward(sum(y));
    return values_of(y.value());
  }

  Context context{test_context(2)};
  TensorOptions options{.device = test_device()};
};

using LargeEdgeCase = EdgeCase;

}  // namespace reel::testing
