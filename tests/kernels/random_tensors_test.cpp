// These run on the test device. Seeds are fixed, and bounds are four standard errors or more.
#include "reel/kernels/random_tensors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <map>

#include "reel/kernels/tensors.h"

#include "support/device.h"
#include "support/errors.h"
#include "support/simd.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using std::int64_t;

constexpr std::array float_dtypes{DType::float32, DType::float64};

class RandomKernel : public ::testing::Test {
 protected:
  Tensor make(const std::vector<double>& values, const Shape& shape,
              DType dtype = DType::float32) const {
    return cast(Tensor::from(values, shape), dtype).to(device);
  }

  Context context{test_context(3)};
  Device device = test_device();
};
using LargeRandom = RandomKernel;

/// Pearson's test, on both sides: counts that are too even are not random either.
void expect_drawn_from(const std::vector<int64_t>& draws, const std::vector<double>& weights) {
  std::vector<double> counts(weights.size());
  for (const int64_t draw : draws) ++counts.at(draw);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  double statistic = 0;
  double freedom = -1;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) {
      EXPECT_EQ(counts[i], 0) << "class " << i;
      continue;
    }
    const double expected = double(draws.size()) * weights[i] / total;
    statistic += std::pow(counts[i] - expected, 2) / expected;
    ++freedom;
  }
  EXPECT_NEAR(statistic, freedom, 4 * std::sqrt(2 * freedom) + 4);
}

void expect_even(const std::vector<int64_t>& draws, int64_t classes) {
  expect_drawn_from(draws, std::vector<double>(classes, 1));
}

TEST_F(RandomKernel, UniformFollowsTheStreamsBlocks) {
  const RandomStream stream(11);
  for_each_target(device, [&] {
    for (const int64_t count : {0, 1, 3, 4, 5, 67, 1030}) {
      const auto narrow = values_of(uniform({count}, -1, 3, stream, {.device = device}));
      const auto wide = values_of(uniform({count}, 0, 1, stream, {DType::float64, device}));
      RandomSequence sequence(stream);
      for (int64_t i = 0; i < count; ++i) {
        ASSERT_EQ(narrow[i], -1 + 4 * std::ldexp(stream.block(i / 4)[i % 4] >> 8, -24)) << i;
        ASSERT_EQ(wide[i], sequence.uniform()) << i;
      }
    }
  });
}

TEST_F(LargeRandom, NormalHasTheMomentsOfOne) {
  constexpr int count = 100'001;
  for (const DType dtype : float_dtypes) {
    std::array<double, 4> moments = {};
    double neighbours = 0;
    double previous = 0;
    for (const double value : values_of(normal({count}, 3, 2, RandomStream(1), {dtype, device}))) {
      const double z = (value - 3) / 2;
      for (int power = 1; power <= 4; ++power) moments[power - 1] += std::pow(z, power) / count;
      neighbours += z * std::exchange(previous, z) / count;
    }
    // Four standard errors each.
    EXPECT_NEAR(moments[0], 0, 0.013);
    EXPECT_NEAR(moments[1], 1, 0.018);
    EXPECT_NEAR(moments[2], 0, 0.05);
    EXPECT_NEAR(moments[3], 3, 0.13);
    EXPECT_NEAR(neighbours, 0, 0.013);
  }
}

TEST_F(LargeRandom, RandomValuesDoNotDependOnThreads) {
  const auto draw = [&](int threads) {
    const Context own(test_context(threads));
    return values_of(normal({100'003}, 0, 1, RandomStream(2), {.device = device}));
  };
  EXPECT_TRUE(draw(1) == draw(3));
}

TEST_F(RandomKernel, UniformStaysBelowItsUpperBound) {
  // Between these there is no other float, so half of all draws would round up.
  EXPECT_THAT(values_of(uniform({64}, 0x1p24, 0x1p24 + 2, RandomStream(0), {.device = device})),
              ::testing::Each(0x1p24));
  EXPECT_THAT(values_of(uniform({3}, 2, 2, RandomStream(0), {.device = device})), are({2, 2, 2}));
}

TEST_F(RandomKernel, DrawsTheSameOnEveryDeviceAndThreadCount) {
  const RandomStream stream(5);
  const auto draw_all = [&](Device where, int threads) {
    const Context own(test_context(threads));
    std::vector<std::vector<double>> draws{
        values_of(bernoulli({5000}, 0.3, stream, {.device = where})),
        values_of(randint({5000}, -7, 1000, stream, where)),
        values_of(randperm(5000, stream, where))};
    for (const DType dtype : float_dtypes) {
      const Tensor shares = uniform({100, 70}, 0.1, 0.8, stream / "shares", {dtype, where});
      draws.insert(draws.end(), {values_of(shares), values_of(bernoulli(shares, stream)),
                                 values_of(categorical(shares, 50, stream))});
    }
    return draws;
  };
  const auto expected = draw_all(Device::cpu(), 1);
  for_each_target(device, [&] { EXPECT_TRUE(draw_all(device, 3) == expected); });
}

TEST_F(RandomKernel, GivesShapesDtypesAndDevices) {
  const RandomStream stream(0);
  for (const Device where : {device, device.dry_run()}) {
    for (const int64_t n : {0, 3}) {
      const auto expect = [&](const Tensor& tensor, const Shape& shape, DType dtype) {
        EXPECT_EQ(tensor.shape(), shape);
        EXPECT_EQ(tensor.dtype(), dtype);
        EXPECT_EQ(tensor.device(), where);
      };
      const Tensor weights = ones({4, 2, n}, {DType::float64, where}).transpose(0, 2);
      expect(bernoulli({n}, 0.5, stream, {DType::boolean, where}), {n}, DType::boolean);
      expect(bernoulli(weights, stream), {n, 2, 4}, DType::float64);
      expect(randint({n, 2}, 0, 5, stream, where), {n, 2}, DType::int64);
      expect(categorical(weights, stream), {n, 2}, DType::int64);
      expect(categorical(ones({4}, {.device = where}), n, stream), {n}, DType::int64);
      expect(randperm(n, stream, where), {n}, DType::int64);
    }
  }
}

TEST_F(RandomKernel, ExplainsBadArguments) {
  const RandomStream stream(0);
  EXPECT_THAT([&] { uniform({1}, 0, 1, stream, {DType::int32}); }, fails_with("uniform", "int32"));
  EXPECT_THAT([&] { uniform({1}, 2, 1, stream); }, fails_with("uniform", "2 and 1"));
  EXPECT_THAT([&] { uniform({1}, -3e38, 3e38, stream); }, fails_with("uniform", "float32"));
  EXPECT_THAT([&] { normal({1}, 0, -1, stream); }, fails_with("normal", "-1"));
  EXPECT_THAT([&] { bernoulli({1}, NAN, stream); }, fails_with("bernoulli", "nan"));
  EXPECT_THAT([&] { randint({1}, 3, 3, stream); }, fails_with("randint", "3 and 3"));
  EXPECT_THAT([&] { randperm(-1, stream); }, fails_with("randperm", "-1"));
  EXPECT_THAT([&] { categorical(ones({2, 0}), stream); }, fails_with("categorical", "[2, 0]"));

  // A GPU reports these when the result is read.
  EXPECT_THAT([&] { values_of(bernoulli(make({0.5, 1.5}, {2}), stream)); },
              fails_with("bernoulli", "1.5", "element 1"));
  const auto draw_from = [&](double first, double second) {
    return [=, this] { values_of(categorical(make({1, 1, first, second}, {2, 2}), stream)); };
  };
  EXPECT_THAT(draw_from(3, -1), fails_with("categorical", "-1", "row 1"));
  EXPECT_THAT(draw_from(NAN, 1), fails_with("categorical", "nan", "row 1"));
  EXPECT_THAT(draw_from(0, 0), fails_with("categorical", "sum to 0", "row 1"));
}

TEST_F(LargeRandom, BernoulliFollowsItsProbabilities) {
  const std::vector<double> probabilities{0, 0.01, 0.5, 0.75, 1};
  const Tensor rows = make(probabilities, {5, 1}).expand({5, 20'000});
  const Tensor coins = bernoulli(rows, RandomStream(1));
  for (int i = 0; i < 5; ++i) {
    const double p = probabilities[i];
    expect_drawn_from(coins.select(0, i).to_vector<int64_t>(), {1 - p, p});
    expect_drawn_from(
        bernoulli({20'000}, p, RandomStream(i), {.device = device}).to_vector<int64_t>(),
        {1 - p, p});
  }
}

TEST_F(LargeRandom, IntegersAreUnbiased) {
  expect_even(randint({50'000}, 0, 37, RandomStream(1), device).to_vector<int64_t>(), 37);

  // Without rejection, the lowest third of this range would come twice as often as the others.
  constexpr int64_t third = int64_t{1} << 62;
  auto draws = randint({30'000}, -2 * third, third, RandomStream(2), device).to_vector<int64_t>();
  for (int64_t& draw : draws) draw = (draw >> 62) + 2;
  expect_even(draws, 3);
}

TEST_F(LargeRandom, CategoricalFollowsTheWeightsOfEachRow) {
  for (const int64_t classes : {2, 32, 33, 150}) {
    std::vector<double> weights(2 * classes);
    for (int64_t j = 0; j < 2 * classes; ++j) weights[j] = j / 32 == 2 ? 0 : double(j * 7 % 5);
    const Tensor draws = categorical(make(weights, {2, classes}), 30'000, RandomStream(classes));
    for (int row = 0; row < 2; ++row) {
      const auto first = weights.begin() + row * classes;
      expect_drawn_from(draws.select(0, row).to_vector<int64_t>(), {first, first + classes});
    }
  }
  expect_even(
      categorical(ones({20'000, 7}, {.device = device}), RandomStream(0)).to_vector<int64_t>(), 7);
}

TEST_F(RandomKernel, PermutationHoldsEachNumberOnce) {
  for (const int64_t count : {1, 2, 255, 256, 257, 1000, 4099}) {
    std::vector<double> order = values_of(randperm(count, RandomStream(3), device));
    std::ranges::sort(order);
    EXPECT_EQ(order, values_of(counting({count})));
  }
}

// These two stay on the CPU, for speed; other devices are shown above to draw the same.

TEST(LargePermutations, OfFewAreAllEquallyLikely) {
  for (const auto& [count, orders] : {std::pair{2, 2}, {3, 6}, {5, 120}}) {
    std::map<std::vector<int64_t>, int64_t> numbers;
    std::vector<int64_t> draws;
    for (int seed = 0; seed < 6000; ++seed) {
      const auto order = randperm(count, RandomStream(seed)).to_vector<int64_t>();
      draws.push_back(numbers.emplace(order, numbers.size()).first->second);
    }
    expect_even(draws, orders);
  }
}

TEST(LargePermutations, OfManyShowNoPattern) {
  for (const int64_t count : {255, 323}) {  // nearly squares, so that the network is seen bare
    std::vector<int64_t> firsts;
    std::vector<int64_t> gaps;  // between neighbours
    std::vector<int64_t> parities;
    for (int seed = 0; seed < 3000; ++seed) {
      auto order = randperm(count, RandomStream(seed)).to_vector<int64_t>();
      firsts.push_back(order[0]);
      for (int64_t i = 1; i < count; i += 8)
        gaps.push_back((order[i] - order[i - 1] + count) % count - 1);
      int64_t swaps = 0;
      for (int64_t i = 0; i < count; ++i) {
        for (; order[i] != i; ++swaps) std::swap(order[i], order[order[i]]);
      }
      parities.push_back(swaps % 2);
    }
    expect_even(firsts, count);
    expect_even(gaps, count - 1);
    expect_even(parities, 2);
  }
}

}  // namespace
}  // namespace reel::testing
