// Results that are larger than any cache are written past it, and must be what their parts are.
#include <algorithm>

#include <gtest/gtest.h>

#include "reel/autograd/functional.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

namespace reel::testing {
namespace {

void expect_as_in_parts(const Shape& shape, const std::function<Var(const Tensor&)>& op) {
  const Tensor x = uniform(shape, -3, 3, RandomStream(0));
  const Tensor whole = op(x).value();
  for (std::int64_t first = 0, step = shape[0] / 7; first < shape[0]; first += step) {
    const Tensor part = op(x.slice(0, first, first + step)).value();
    EXPECT_TRUE(std::equal(part.data<float>(), part.data<float>() + part.numel(),
                           whole.select(0, first).data<float>()));
  }
}

TEST(LargeResult, OfSoftmax) {
  expect_as_in_parts({65'003, 131}, [](const Tensor& x) { return softmax(x); });
}

TEST(LargeResult, OfBatchNorm) {
  const Tensor numbers = uniform({37}, 1, 2, RandomStream(1));
  expect_as_in_parts({230'001, 37}, [&](const Tensor& x) {
    return batch_norm(x, numbers, numbers, {numbers, numbers},
                      {.training = false, .activation = Activation::relu});
  });
}

TEST(LargeResult, OfATransposingCopy) {
  for (const Shape& shape : {Shape{1500, 80, 71}, Shape{1100, 64, 128}}) {
    expect_as_in_parts(shape, [](const Tensor& x) { return contiguous(x.transpose(1, 2)); });
  }
}

}  // namespace
}  // namespace reel::testing
