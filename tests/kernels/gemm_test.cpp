// The CPU's products at sizes beyond the table of ops.
#include "reel/kernels/gemm.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <gtest/gtest.h>

#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

#include "support/simd.h"

namespace reel::testing {
namespace {

Tensor noise(const Shape& shape) { return normal(shape, 0, 1, RandomStream(shape.numel())); }

Tensor with_most_as(float value, const Tensor& tensor) {
  Tensor result = clone(tensor);
  auto* first = result.data<float>();
  std::replace_if(first, first + result.numel(), [](float x) { return x < 0.7; }, value);
  return result;
}

/// relu(a b + bias), with `a` on the left or, transposed, on the right.
std::vector<float> product(const Tensor& a, const Tensor& b, bool on_the_right) {
  const Tensor left = on_the_right ? b.transpose(1, 2) : a;
  const Tensor right = on_the_right ? a.transpose(1, 2) : b;
  const Tensor out = Tensor::empty({1, left.size(1), right.size(2)});
  kernels::launch({}, kernels::Gemm{out, left, right, noise({out.size(2)}), Activation::relu});
  return out.to_vector();
}

// A number that is too small to count stands in for each zero of the dense product.
void expect_as_dense(const Tensor& a, const Tensor& b) {
  for (const bool on_the_right : {false, true}) {
    const std::vector<float> dense = product(with_most_as(1e-20F, a), b, on_the_right);
    const std::vector<float> sparse = product(with_most_as(0, a), b, on_the_right);
    EXPECT_NE(sparse, dense) << "the sums were made in one order, so by one method";
    EXPECT_TRUE(std::ranges::equal(sparse, dense, [](float x, float y) {
      return std::abs(x - y) < 1e-3 || (std::isnan(x) && std::isnan(y));
    }));
  }
}

TEST(SkippedZeros, HoldForMoreRowsThanTheWorkspaceDoes) {
  expect_as_dense(noise({1, 601, 2100}), noise({1, 2100, 519}));
}

TEST(SkippedZeros, StillSpreadANanOfTheOtherSide) {
  const Tensor b = noise({1, 400, 600});
  b.data<float>()[7 * 600 + 599] = std::numeric_limits<float>::quiet_NaN();
  for_each_target({}, [&] { expect_as_dense(noise({1, 100, 400}), b); });
}

TEST(LargeShallowProduct, IsRightWhenItIsWrittenPastTheCaches) {
  constexpr int rows = 2903;
  constexpr int columns = 2901;
  const Tensor a = noise({1, rows, 2});
  const Tensor b = noise({1, 2, columns});
  const std::vector<float> result = product(a, b, false);
  const std::vector<float> left = a.to_vector();
  const std::vector<float> right = b.to_vector();
  const std::vector<float> bias = noise({columns}).to_vector();
  int wrong = 0;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      const float sum = left[2 * i] * right[j] + left[2 * i + 1] * right[columns + j] + bias[j];
      wrong += !(std::abs(result[i * columns + j] - std::max(sum, 0.0F)) < 1e-5);
    }
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace reel::testing
