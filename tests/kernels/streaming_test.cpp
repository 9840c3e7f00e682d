// Results that are larger than any cache, which the CPU writes in a way of its own.
#include <gtest/gtest.h>

#include "reel/kernels/compute.h"
#include "reel/kernels/formulas.h"
#include "reel/kernels/tensors.h"

namespace reel::testing {
namespace {

constexpr std::int64_t count = 9'000'001;

// Each side of the result has an element that must stay as it is, and nothing is aligned.
void expect_numbers_from(std::int64_t first, const std::function<void(const Tensor&)>& write) {
  const Tensor room = full({count + 2}, -1);
  write(room.slice(0, 1, -1));
  const float* values = room.data<float>();
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < count; ++i) wrong += values[1 + i] != static_cast<float>(first + i);
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(values[0], -1);
  EXPECT_EQ(values[count + 1], -1);
}

TEST(Streaming, CopiesAndMapsReachEachElement) {
  const Tensor numbers = cast(arange(count), DType::float32);
  expect_numbers_from(0, [&](const Tensor& out) { copy(out, numbers); });
  for (const Tensor& sevens : {full({count}, 7), full({}, 7)}) {
    expect_numbers_from(
        7, [&](const Tensor& out) { kernels::map_into(out, kernels::Add{}, numbers, sevens); });
  }
}

}  // namespace
}  // namespace reel::testing
