// Our own matrix product in each of its uses, tiles and precisions. The reference is the CPU in
// float64, on operands that are rounded as the GPU should round them.
#include <cmath>

#include "reel/autograd/functional.h"
#include "reel/autograd/sequence.h"
#include "reel/autograd/tape.h"
#include "reel/core/error.h"

#include "convolutions.h"
#include "support/errors.h"

namespace reel::testing {
namespace {

using kernels::ConvShape;

/// A tie goes away from zero in tf32, and to the even neighbour in bf16.
Tensor rounded_to(Precision precision, const Tensor& tensor) {
  std::vector<double> values = tensor.to_vector<double>();
  for (double& value : values) {
    if (precision == Precision::float32 || value == 0) continue;
    const bool is_tf32 = precision == Precision::tf32;
    const double unit = std::ldexp(1, std::ilogb(value) - (is_tf32 ? 10 : 7));
    value = unit * (is_tf32 ? std::round(value / unit) : std::nearbyint(value / unit));
  }
  return cast(Tensor::from(values).view(tensor.shape()), tensor.dtype());
}

class OwnProduct : public GpuTest {
 protected:
  /// Those that this GPU has.
  std::vector<Precision> precisions() const {
    try {
      check_precision(gpu, Precision::tf32);
    } catch (const Error&) {
      return {Precision::float32};
    }
    return {Precision::float32, Precision::tf32, Precision::bf16};
  }

  void expect_convolves(const ConvShape& shape, bool fused, Precision precision) const {
    SCOPED_TRACE(::testing::Message() << shape.in_channels << " to " << shape.out_channels << " in "
                                      << to_string(precision));
    const Tensors expected =
        convolve_three_ways(shape, {DType::float64}, fused, std::bind_front(rounded_to, precision));
    const Context rounding(
        {.threads = 1, .reuse_memory = test_context().reuse_memory, .precision = precision});
    const Tensors actual = convolve_three_ways(shape, {.device = gpu}, fused);
    for (std::size_t pass = 0; pass < expected.size(); ++pass) {
      EXPECT_TRUE(is_near(actual[pass], expected[pass], 2e-5)) << "pass " << pass;
    }
  }
};

TEST_F(OwnProduct, ConvolvesInEveryTileAndPrecision) {
  const Tuned tuned("wide_tile_blocks=1,split_depth=48");
  const ConvShape shapes[] = {{{2, axis(9, 3, 1, 1), axis(8, 2)}, 8, 12, 1},
                              {{2, axis(6, 2), axis(8, 2)}, 20, 36, 1},
                              {{1, axis(12, 2), axis(12, 1)}, 68, 72, 1},
                              {{2, axis(7, 3, 1, 1), axis(8, 3)}, 3, 5, 1}};
  for (const Precision precision : precisions()) {
    for (const ConvShape& shape : shapes) expect_convolves(shape, /*fused=*/true, precision);
  }
}

TEST_F(OwnProduct, ConvolvesAtAnyStrideDilationAndGrouping) {
  RandomSequence random(RandomStream(21));
  const auto from_1_to = [&](std::int64_t most) { return 1 + random.below(most); };
  const auto any_axis = [&] {
    const std::int64_t size = from_1_to(3);
    const std::int64_t dilation = from_1_to(3);
    const std::int64_t in = dilation * (size - 1) + from_1_to(5);
    const std::int64_t stride = from_1_to(4);
    return axis(in, size, stride, from_1_to(3) - 1, dilation);
  };
  const std::array<std::int64_t, 3> channels[] = {
      {4, 8, 1}, {8, 16, 2}, {6, 3, 3}, {8, 8, 8}, {3, 3, 3}};
  const Tuned tuned("conv_launch_elements=300");  // so a batch takes several launches
  for (int trial = 0; trial < 15; ++trial) {
    const auto [in, out, groups] = channels[trial % 5];
    const ConvShape shape{{3, any_axis(), any_axis()}, in, out, groups};
    SCOPED_TRACE(trial);
    expect_convolves(shape, trial % 2 == 0, Precision::float32);
    if (groups != in) continue;
    expect_same_as_cpu(
        [&](Device device) { return convolve_three_ways(shape, {DType::float64, device}, true); },
        1e-13);
  }
}

TEST_F(OwnProduct, AddsUpAnyNumberOfPartsInTheSameLaunch) {
  const Tuned tuned("split_depth=16");
  for (const std::int64_t parts : {2, 8, 9, 65}) {
    expect_convolves({{parts, axis(4, 1), axis(4, 3, 1, 1)}, 8, 8, 2}, /*fused=*/true,
                     Precision::float32);
  }
  // The bias's row starts a tile of its own.
  expect_convolves({{9, axis(5, 2), axis(5, 2)}, 16, 20, 1}, /*fused=*/true, Precision::float32);
}

TEST_F(OwnProduct, NeedsNoMemoryForPatches) {
  const ConvShape shape{{64, axis(56, 3, 1, 1), axis(56, 3, 1, 1)}, 256, 256, 1};
  const Tensor any = Tensor::empty({});
  EXPECT_EQ(workspace_bytes(kernels::Cuda{}, kernels::Conv{shape, any}), 0);
  EXPECT_EQ(workspace_bytes(kernels::Cuda{}, kernels::ConvInputGradient{shape, any, any}), 0);
}

TEST_F(OwnProduct, RefusesAnImageBeyondItsOffsets) {
  const TensorOptions dry{.device = gpu.dry_run()};
  const Parameter weight(Tensor::empty({1, 1, 3, 3}, dry));
  const auto step = [&] {
    Tape tape;
    tape.backward(sum(conv2d(Tensor::empty({1, 1, 40'000, 40'000}, dry), weight)));
  };
  EXPECT_THAT(step, fails_with("2^30", "split the image"));
}

TEST_F(OwnProduct, LeavesPlainProductsToCublasWithRealBf16) {
  const Tuned tuned("pointwise_blas_channels=1,bf16_blas_side=1");
  for (const std::int64_t channels : {7, 8}) {
    const ConvShape shape{{2, axis(3, 1), axis(4, 1)}, channels, 12, 1};
    for (const Precision precision : precisions()) {
      if (precision == Precision::tf32) continue;  // cuBLAS does not say how it rounds to that
      for (const bool fused : {false, true}) expect_convolves(shape, fused, precision);
    }
  }
  const auto batched = [](Device device, const Rounding& round) {
    return matmul(round(noise({3, 5, 9}, {}, 1)).to(device),
                  round(noise({1, 9, 4}, {}, 2)).to(device))
        .value();
  };
  const Precision precision = precisions().back();
  const Tensor expected = batched(Device::cpu(), std::bind_front(rounded_to, precision));
  const Context rounding({.threads = 1, .precision = precision});
  EXPECT_TRUE(is_near(batched(gpu, std::identity()), expected, 1e-5));
}

TEST_F(OwnProduct, MakesSmallLayersOfSeveralTiles) {
  expect_near_cpu(
      [](TensorOptions options) {
        Tensors results;
        for (const Shape& sizes : {Shape{130, 16, 20}, {19, 18, 131}}) {
          const Parameter weight(noise({sizes[2], sizes[1]}, options, 1));
          const Parameter bias(noise({sizes[2]}, options, 2));
          for (int pass = 0; pass < 2; ++pass) {
            Tape tape;
            const Var y = linear(noise({sizes[0], sizes[1]}, options, 3), weight, bias,
                                 {Activation::sigmoid});
            tape.backward(y, noise(y.shape(), options, 4));
            results.insert(results.end(), {y.value(), clone(weight.grad()), clone(bias.grad())});
          }
        }
        return results;
      },
      64);
}

/// out, dq, dk and dv
Tensors attend(const Tensors& inputs, const AttentionOptions& options) {
  const Parameter q(inputs[0]);
  const Parameter k(inputs[1]);
  const Parameter v(inputs[2]);
  Tape tape;
  const Var out = scaled_dot_product_attention(q, k, v, options);
  tape.backward(out, inputs[3]);
  return {out.value(), q.grad(), k.grad(), v.grad()};
}

TEST_F(OwnProduct, AttendsAcrossTiles) {
  expect_near_cpu(
      [](TensorOptions options) {
        const auto inputs = [&](std::int64_t width, std::int64_t value_width) {
          return Tensors{noise({1, 2, 66, width}, options, 1), noise({1, 1, 70, width}, options, 2),
                         noise({1, 1, 70, value_width}, options, 3),
                         noise({1, 2, 66, value_width}, options, 4)};
        };
        Tensors results =
            attend(inputs(4, 68), {.causal = true, .first_query = 2, .dropout_p = 0.25});
        const Tensor mask =
            (Var(noise({66, 70}, options, 5)) > 0.9).value();  // some rows are empty
        for (const Tensor& more : attend(inputs(3, 5), {.mask = mask})) results.push_back(more);
        return results;
      },
      64);
}

// A probability near a tie may round either way, so single elements prove nothing.
TEST_F(OwnProduct, AttendsAsAReferenceWithTheSameRounding) {
  const Tensors inputs{noise({1, 1, 66, 20}, {}, 1), noise({1, 1, 50, 20}, {}, 2),
                       noise({1, 1, 50, 24}, {}, 3), noise({1, 1, 66, 24}, {}, 4)};
  const auto reference = [&](Precision precision) {
    const auto product = [&](const Var& a, const Var& b) {
      return matmul(cast(rounded_to(precision, a.value()), DType::float64),
                    cast(rounded_to(precision, b.value()), DType::float64));
    };
    const auto flip = [](const Var& x) { return transpose(x, -1, -2); };
    const Var scores = product(inputs[0], flip(inputs[1]));
    const Var exponentials = exp(scores - max(scores, {-1}, true));
    const Var out = product(exponentials, inputs[2]) / sum(exponentials, {-1}, true);
    const Var delta = sum(out * cast(inputs[3], DType::float64), {-1}, true);
    const Var ds = softmax(scores, -1) * (product(inputs[3], flip(inputs[2])) - delta);
    return Tensors{out.value(), product(ds, inputs[1]).value(),
                   product(flip(ds), inputs[0]).value(),
                   product(flip(softmax(scores, -1)), inputs[3]).value()};
  };
  const auto distance = [](const Tensor& a, const Tensor& b) {
    return mean(abs(Var(cast(a.to(Device::cpu()), DType::float64)) - b)).item<double>();
  };
  const Tensors exact = reference(Precision::float32);
  for (const Precision precision : precisions()) {
    const Tensors expected = reference(precision);
    const Context rounding({.threads = 1, .precision = precision});
    Tensors on_gpu;
    for (const Tensor& input : inputs) on_gpu.push_back(input.to(gpu));
    const Tensors actual = attend(on_gpu, {.scale = 1});
    for (int i = 0; i < 4; ++i) {
      EXPECT_LT(distance(actual[i], expected[i]), 1e-6 + distance(exact[i], expected[i]) / 20)
          << "result " << i << " in " << to_string(precision);
    }
  }
}

TEST_F(OwnProduct, TakesItsThresholdsFromText) {
  using kernels::CudaTuning;
  const CudaTuning tuning = CudaTuning::parse("split_depth=7,bf16_blas_side=9");
  EXPECT_EQ(tuning.split_depth, 7);
  EXPECT_EQ(tuning.bf16_blas_side, 9);
  EXPECT_THAT([] { CudaTuning::parse("split=7"); }, fails_with("'split'", "split_depth"));
  for (const char* text : {"split_depth", "split_depth=0", "split_depth=1e3"}) {
    EXPECT_THAT([&] { CudaTuning::parse(text); }, fails_with("from 1 to 2^30", text));
  }
}

}  // namespace
}  // namespace reel::testing
