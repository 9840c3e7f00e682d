// bf16 on the CPU, against float64.
#include <bit>
#include <cmath>
#include <limits>

#include <gtest/gtest.h>

#include "reel/autograd/functional.h"
#include "reel/autograd/sequence.h"
#include "reel/autograd/tape.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

#include "support/bf16.h"
#include "support/simd.h"

namespace reel::testing {
namespace {

struct Rounding {
  std::string name;
  std::vector<Shape> inputs;
  std::function<Var(const Vars&)> op;
  /// The RMS error, as a share, for an op that also rounds what it has computed; else 0.
  double error = 0;
};

std::ostream& operator<<(std::ostream& stream, const Rounding& each) { return stream << each.name; }

using Values = std::vector<std::vector<double>>;
using Prepare = std::function<Tensor(const Tensor&)>;

Tensor widened(const Tensor& tensor) { return cast(tensor, DType::float64); }

// To eight significant bits.
Tensor rounded_and_widened(const Tensor& tensor) {
  std::vector<double> values = tensor.to_vector<double>();
  for (double& value : values) {
    int exponent = 0;
    const double fraction = std::frexp(value, &exponent);
    value = std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
  }
  return Tensor::from(values, tensor.shape());
}

// The output, and then the gradients.
std::vector<Tensor> both_passes(const Rounding& each, const Prepare& prepare) {
  std::vector<Parameter> inputs;
  inputs.reserve(each.inputs.size());
  for (const Shape& shape : each.inputs) {
    inputs.emplace_back(prepare(normal(shape, 0, 0.3, RandomStream(inputs.size()))));
  }
  Tape tape;
  const Var y = each.op(Vars(inputs.begin(), inputs.end()));
  tape.backward(y, prepare(normal(y.shape(), 0, 1, RandomStream(99))));
  std::vector<Tensor> results{y.value()};
  for (const Parameter& input : inputs) results.push_back(input.grad());
  return results;
}

Values values_after(const Rounding& each, const Prepare& prepare = std::identity()) {
  Values values;
  for (const Tensor& result : both_passes(each, prepare))
    values.push_back(result.to_vector<double>());
  return values;
}

double rms_error(const std::vector<double>& values, const std::vector<double>& exact) {
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    errors += std::pow(values[i] - exact[i], 2);
    squares += exact[i] * exact[i];
  }
  return std::sqrt(errors / squares);
}

std::vector<Rounding> roundings() {
  const auto product = [](const Vars& v) { return matmul(v[0], v[1]); };
  const auto layer = [](const Vars& v) { return linear(v[0], v[1]); };
  const auto conv = [](const Conv2dOptions& options) {
    return [=](const Vars& v) { return conv2d(v[0], v[1], {}, options); };
  };
  const auto attend = [](bool causal) {
    return [=](const Vars& v) {
      return scaled_dot_product_attention(v[0], v[1], v[2], {.causal = causal});
    };
  };
  return {
      {"Least", {{24, 24}, {24, 24}}, product},
      {"Odd", {{67, 33}, {33, 131}}, product},
      {"Batched", {{3, 25, 47}, {3, 47, 29}}, product},
      {"ManyBlocks", {{271, 801}, {90, 801}}, layer},
      {"Deep", {{30, 2101}, {2101, 27}}, product},
      {"Shallow", {{25, 99}, {99, 700}}, product},
      {"FewRows", {{29, 1031}, {259, 1031}}, layer},
      {"Stem", {{3, 3, 23, 21}, {40, 3, 7, 7}}, conv({.stride = 2, .padding = 3})},
      {"Strided", {{5, 67, 9, 11}, {70, 67, 3, 3}}, conv({.stride = 2, .padding = 1})},
      {"Pointwise", {{2, 49, 13, 13}, {33, 49, 1, 1}}, conv({})},
      {"DilatedGroups", {{2, 34, 9, 9}, {66, 17, 3, 3}}, conv({.dilation = 2, .groups = 2})},
      {"Transposed",
       {{2, 32, 5, 7}, {32, 19, 2, 2}},
       [](const Vars& v) { return conv_transpose2d(v[0], v[1], {}, {.stride = 2}); }},
      {"Winograd3", {{3, 67, 11, 12}, {70, 67, 3, 3}}, conv({.padding = 1}), 0.012},
      {"Winograd3ManyTiles", {{11, 32, 28, 28}, {33, 32, 3, 3}}, conv({.padding = 1}), 0.012},
      {"Winograd5", {{3, 33, 10, 10}, {32, 33, 5, 5}}, conv({.padding = 2}), 0.015},
      {"Attention", {{2, 2, 67, 25}, {2, 1, 101, 25}, {2, 1, 101, 130}}, attend(false), 0.006},
      {"CausalAttention", {{1, 2, 131, 64}, {1, 2, 131, 64}, {1, 2, 131, 64}}, attend(true), 0.006},
      {"Lstm",
       {{7, 5, 25}, {4 * 67, 25}, {4 * 67, 67}},
       [](const Vars& v) { return lstm(v[0], {v[1], v[2]}).output; },
       0.01},
      {"Gru",
       {{3, 9, 25}, {3 * 33, 25}, {3 * 33, 33}},
       [](const Vars& v) { return gru(v[0], {v[1], v[2]}).output; },
       0.01}};
}

class MixedPrecision : public ::testing::TestWithParam<Rounding> {};

TEST_P(MixedPrecision, RoundsTheOperandsAndNothingElse) {
  const Rounding& each = GetParam();
  const Values exact = values_after(each, widened);
  const Values expected = each.error > 0 ? exact : values_after(each, rounded_and_widened);
  const auto check = [&] {
    const Values values = values_after(each);
    for (std::size_t i = 0; i < values.size(); ++i) {
      EXPECT_LT(rms_error(values[i], expected[i]), each.error > 0 ? each.error : 1e-6) << i;
      EXPECT_GT(rms_error(values[i], exact[i]), 5e-4) << i;
    }
  };
  const InBf16 emulated(2, /*emulate=*/true);
  for_each_target({}, check);
  EXPECT_EQ(values_after(each, widened), exact) << "float64 is never rounded";
}

TEST_P(MixedPrecision, HasTheSameBitsAtAnyThreadCountAndInEmulation) {
  const auto with = [](auto... options) {
    const InBf16 rounding(options...);
    return values_after(GetParam());
  };
  const Values alone = with(1);
  EXPECT_TRUE(with(3) == alone);
  EXPECT_TRUE(with(2, /*emulate=*/true) == alone);
}

TEST_P(MixedPrecision, TakesTheMemoryOfItsDryRun) {
  const auto peak_on = [](Device device) {
    InBf16 rounding;
    std::vector<Parameter> inputs;
    for (const Shape& shape : GetParam().inputs)
      inputs.emplace_back(ones(shape, {.device = device}));
    Tape tape;
    tape.backward(sum(GetParam().op(Vars(inputs.begin(), inputs.end()))));
    return rounding.context.memory(device).peak;
  };
  EXPECT_EQ(peak_on(Device().dry_run()), peak_on({}));
}

INSTANTIATE_TEST_SUITE_P(Ops, MixedPrecision, ::testing::ValuesIn(roundings()),
                         ::testing::PrintToStringParamName());

TEST(Bf16, LeavesAloneWhatIsTooSmallToGain) {
  for (const Rounding& each :
       {Rounding{"", {{23, 100}, {100, 100}}, [](const Vars& v) { return matmul(v[0], v[1]); }},
        {"", {{2, 16, 12, 12}, {16, 16, 3, 3}}, [](const Vars& v) {
           return conv2d(v[0], v[1]);
         }}}) {
    const Values in_float32 = values_after(each);
    const InBf16 rounding;
    EXPECT_TRUE(values_after(each) == in_float32);
  }
}

TEST(Bf16, RoundsTiesToEvenAndKeepsNanAndInfinity) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::vector<float> given{1 + 0x1p-8F,
                                 1 + 0x3p-8F,
                                 1 + 0x1.1p-8F,
                                 -infinity,
                                 std::numeric_limits<float>::max(),
                                 std::bit_cast<float>(0x7FFFFFFFU)};
  const Tensor left = zeros({24, 25});
  for (std::size_t row = 0; row < given.size(); ++row)
    left.data<float>()[row * 25 + 24] = given[row];
  for (const bool emulate : {true, !kernels::gains_from_bf16()}) {
    const InBf16 rounding(1, emulate);
    const std::vector<float> sums = matmul(left, ones({25, 24})).value().select(1, 0).to_vector();
    EXPECT_EQ(std::vector(sums.begin(), sums.begin() + 5),
              (std::vector{1.0F, 1 + 0x1p-6F, 1 + 0x1p-7F, -infinity, infinity}));
    EXPECT_TRUE(std::isnan(sums[5]));
    EXPECT_EQ(sums[6], 0);
  }
}

}  // namespace
}  // namespace reel::testing
