#include "reel/kernels/math.h"

#include <functional>
#include <limits>

#include <gtest/gtest.h>

namespace reel::testing {
namespace {

using Limits = std::numeric_limits<float>;
constexpr float inf = Limits::infinity();
constexpr float nan = Limits::quiet_NaN();

/// The worst error in units of the last place, over floats spread evenly by their bits.
double worst_ulps(float low, float high, float (*approximate)(float),
                  const std::function<double(double)>& exact) {
  double worst = 0;
  for (std::uint64_t bits = 0; bits < 1ULL << 32; bits += 1021) {
    const auto x = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (std::isnan(x) || x < low || x > high) continue;
    const double wanted = exact(x);
    const float rounded = std::abs(static_cast<float>(wanted));
    const double ulp = std::nextafter(rounded, inf) - rounded;
    const double error = std::abs(approximate(x) - wanted) / ulp;
    if (std::isnan(error)) return inf;
    worst = std::max(worst, error);
  }
  return worst;
}

TEST(Math, ExpIsWithinTwoUlpsDownIntoTheDenormals) {
  EXPECT_LE(worst_ulps(-inf, 88.72F, math::exp, [](double x) { return std::exp(x); }), 2);
}

TEST(Math, ExpAtItsEdges) {
  EXPECT_EQ(math::exp(0.0F), 1);
  EXPECT_EQ(math::exp(Limits::denorm_min()), 1);
  EXPECT_EQ(math::exp(-103.2F), Limits::denorm_min());
  EXPECT_EQ(math::exp(-inf), 0);
  EXPECT_LT(math::exp(88.7228F), inf);
  for (const float x : {88.7229F, 89.0F, 1e4F, Limits::max(), inf})
    EXPECT_EQ(math::exp(x), inf) << x;
  EXPECT_TRUE(std::isnan(math::exp(nan)));
  EXPECT_TRUE(std::isnan(math::exp(-nan)));
}

TEST(Math, Log1pIsWithinThreeUlps) {
  EXPECT_LE(worst_ulps(0, 1, math::log1p_unit, [](double u) { return std::log1p(u); }), 3);
  EXPECT_EQ(math::log1p_unit(0.0F), 0);
}

TEST(Math, LogIsWithinThreeUlpsFromTheDenormalsOn) {
  EXPECT_LE(worst_ulps(Limits::denorm_min(), Limits::max(), math::log,
                       [](double x) { return std::log(x); }),
            3);
  EXPECT_EQ(math::log(1.0F), 0);
  EXPECT_EQ(math::log(0.0F), -inf);
  EXPECT_EQ(math::log(-0.0F), -inf);
  EXPECT_EQ(math::log(inf), inf);
  for (const float x : {-1.0F, -inf, nan}) EXPECT_TRUE(std::isnan(math::log(x))) << x;
}

TEST(Math, SinAndCosAreWithinThreeUlpsOfAnyFloat) {
  const float most = Limits::max();
  EXPECT_LE(worst_ulps(-most, most, math::sin, [](double x) { return std::sin(x); }), 3);
  EXPECT_LE(worst_ulps(-most, most, math::cos, [](double x) { return std::cos(x); }), 3);
  const float pi = std::numbers::pi_v<float>;
  EXPECT_FLOAT_EQ(math::sin(pi), std::sin(pi));
  EXPECT_FLOAT_EQ(math::cos(pi / 2), std::cos(pi / 2));
  for (const float x : {inf, nan}) EXPECT_TRUE(std::isnan(math::sin(x))) << x;
}

TEST(Math, TanhIsWithinThreeUlps) {
  EXPECT_LE(worst_ulps(-inf, inf, math::tanh, [](double x) { return std::tanh(x); }), 3);
  EXPECT_EQ(math::tanh(-inf), -1);
  EXPECT_TRUE(std::isnan(math::tanh(nan)));
}

TEST(Math, ErfcKeepsItsDigitsInTheTail) {
  const auto exact = [](double x) { return std::erfc(x); };
  EXPECT_LE(worst_ulps(-inf, 2, math::erfc, exact) * Limits::epsilon(), 1e-6);
  EXPECT_LE(worst_ulps(2, 9, math::erfc, exact) * Limits::epsilon(), 1e-5);
  EXPECT_EQ(math::erfc(inf), 0);
  EXPECT_EQ(math::erfc(-inf), 2);
  EXPECT_TRUE(std::isnan(math::erfc(nan)));
}

TEST(Math, SigmoidIsWithinThreeUlpsWhileItIsNormal) {
  const auto exact = [](double x) { return 1 / (1 + std::exp(-x)); };
  EXPECT_LE(worst_ulps(-87, inf, math::sigmoid, exact), 3);
  EXPECT_EQ(math::sigmoid(-inf), 0);
  EXPECT_EQ(math::sigmoid(inf), 1);
  EXPECT_TRUE(std::isnan(math::sigmoid(nan)));
}

TEST(Math, SoftplusIsWithinFourUlps) {
  const auto exact = [](double x) { return x > 100 ? x : std::log1p(std::exp(x)); };
  EXPECT_LE(worst_ulps(-inf, 1e38F, math::softplus, exact), 4);
  EXPECT_EQ(math::softplus(-inf), 0);
  EXPECT_EQ(math::softplus(inf), inf);
  EXPECT_TRUE(std::isnan(math::softplus(nan)));
}

TEST(Math, NanBeatsAllAndTheFirstOfEqualsStays) {
  EXPECT_TRUE(math::beats(2.0F, 1.0F));
  EXPECT_FALSE(math::beats(1.0F, 2.0F));
  EXPECT_FALSE(math::beats(1.0F, 1.0F));
  EXPECT_TRUE(math::beats(nan, inf));
  EXPECT_FALSE(math::beats(inf, nan));
  EXPECT_FALSE(math::beats(nan, nan));
}

}  // namespace
}  // namespace reel::testing
