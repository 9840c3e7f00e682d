#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include <gmock/gmock.h>

#include "reel/core/context.h"
#include "reel/core/random.h"
#include "reel/kernels/tensors.h"

#include "support/device.h"

namespace reel::testing {

using Tensors = std::vector<Tensor>;

/// Uniform numbers that are drawn on the CPU, so that every device gets the same.
inline Tensor noise(const Shape& shape, TensorOptions options, std::uint64_t seed = 0) {
  return uniform(shape, -1, 1, RandomStream(seed), {options.dtype}).to(options.device);
}

/// Each element may be off by `tolerance`, times its size if that is above 1. NaN matches nothing.
inline ::testing::AssertionResult is_near(const Tensor& actual, const Tensor& expected,
                                          double tolerance) {
  if (actual.shape() != expected.shape()) {
    return ::testing::AssertionFailure() << actual.shape() << ", not " << expected.shape();
  }
  const std::vector<double> got = actual.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::abs(got[i] - wanted[i]) <= tolerance * std::max(1.0, std::abs(wanted[i]))) continue;
    return ::testing::AssertionFailure() << "element " << i << " of " << actual.shape() << " is "
                                         << got[i] << ", not " << wanted[i];
  }
  return ::testing::AssertionSuccess();
}

/// Tests whose suite starts with "Large" are left out where memory checkers make a GPU slow.
class GpuTest : public ::testing::Test {
 protected:
  /// The CPU is the reference here; its own tests hold it to independent ones.
  void expect_same_as_cpu(const std::function<Tensors(Device)>& compute,
                          double tolerance = 0) const {
    const Tensors expected = compute(Device::cpu());
    const Tensors actual = compute(gpu);
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      ASSERT_TRUE(is_near(actual[i], expected[i], tolerance)) << "result " << i;
    }
  }

  /// Runs `compute` in float32 and float64, each within a few of its own roundings.
  void expect_near_cpu(const std::function<Tensors(TensorOptions)>& compute,
                       double roundings) const {
    for (const DType dtype : {DType::float32, DType::float64}) {
      SCOPED_TRACE(to_string(dtype));
      expect_same_as_cpu([&](Device device) { return compute({dtype, device}); },
                         roundings * (dtype == DType::float32 ? 0x1p-24 : 0x1p-53));
    }
  }

  Context context{test_context()};
  Device gpu = test_device();
};

}  // namespace reel::testing
