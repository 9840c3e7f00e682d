// Matrix products and convolutions. A convolution's FLOP are those of the direct method, so
// Winograd can show more than the processor's ceiling.
#include "reel/autograd/ops.h"
#include "reel/core/layout.h"
#include "reel/kernels/convolution.h"
#include "reel/kernels/gemm.h"

#include "harness.h"

namespace reel::bench {
namespace {

using benchmark::State;
using benchmark::internal::Benchmark;

enum class Pass : std::uint8_t { forward, input_gradient, weight_gradient };

// The three products of a linear layer, which are the three combinations of transposes.
template <Pass Which>
void time_linear(State& state, bool after_relu) {
  const std::int64_t batch = state.range(0);
  const std::int64_t in = state.range(1);
  const std::int64_t out = state.range(2);
  Tensor x = random_tensor({1, batch, in});
  if (after_relu) x = relu(x).value();
  const Tensor weight = random_tensor({1, out, in});
  const Tensor y = random_tensor({1, batch, out});
  const kernels::Gemm passes[] = {{.out = y, .a = x, .b = weight.transpose(1, 2)},
                                  {.out = x, .a = y, .b = weight},
                                  {.out = weight, .a = y.transpose(1, 2), .b = x}};
  measure(state, {.flops = 2.0 * batch * in * out},
          [&] { launch(device(), passes[static_cast<int>(Which)]); });
}

template <Pass Which>
void linear(State& state) {
  time_linear<Which>(state, false);
}

// Half of the input is zero. The FLOP are those of the dense product.
template <Pass Which>
void after_relu(State& state) {
  time_linear<Which>(state, true);
}

void after_relu_sizes(Benchmark* benchmark) {
  benchmark->ArgNames({"batch", "in", "out"})->UseRealTime();
  benchmark->Args({256, 4096, 4096})->Args({128, 1024, 1024})->Args({96, 512, 512});
}

void linear_sizes(Benchmark* benchmark) {
  benchmark->ArgNames({"batch", "in", "out"})->UseRealTime();
  for (const int side : {256, 512, 1024, 2048, 4096}) benchmark->Args({side, side, side});
  benchmark->Args({256, 4096, 4096})->Args({32, 4096, 4096})->Args({8, 4096, 4096});
  benchmark->Args({64, 8192, 1024})->Args({16384, 64, 64})->Args({4096, 1000, 10});
}

BENCHMARK(linear<Pass::forward>)->Apply(linear_sizes);
BENCHMARK(linear<Pass::input_gradient>)->Apply(linear_sizes);
BENCHMARK(linear<Pass::weight_gradient>)->Apply(linear_sizes);
BENCHMARK(after_relu<Pass::forward>)->Apply(after_relu_sizes);
BENCHMARK(after_relu<Pass::weight_gradient>)->Apply(after_relu_sizes);

template <Pass Which>
void conv(State& state) {
  const std::int64_t batch = state.range(0);
  const std::int64_t side = state.range(1);
  const std::int64_t in = state.range(2);
  const std::int64_t out = state.range(3);
  const std::int64_t kernel = state.range(4);
  const kernels::WindowAxis axis{
      .in = side, .out = side, .size = kernel, .stride = 1, .padding = kernel / 2, .dilation = 1};
  const kernels::ConvShape shape{{batch, axis, axis}, in, out, /*groups=*/1};
  const Tensor x = random_tensor({batch, in, side, side}, channels_last_order(4));
  const Tensor y = random_tensor({batch, out, side, side}, channels_last_order(4));
  const Tensor filter = random_tensor({out, in, kernel, kernel}, kernels::filter_order());

  measure(state, {.flops = 2.0 * shape.window.out_pixels() * filter.numel()}, [&] {
    if (Which == Pass::forward) launch(device(), kernels::Conv{shape, y, x, filter});
    if (Which == Pass::input_gradient) {
      launch(device(), kernels::ConvInputGradient{shape, x, y, filter});
    }
    if (Which == Pass::weight_gradient) {
      launch(device(), kernels::ConvFilterGradient{shape, filter, y, x});
    }
  });
}

void conv_sizes(Benchmark* benchmark) {
  benchmark->ArgNames({"batch", "side", "in", "out", "kernel"})->UseRealTime();
  benchmark->Args({64, 8, 7, 128, 3})->Args({64, 8, 64, 64, 3})->Args({64, 8, 128, 128, 3});
  benchmark->Args({64, 28, 16, 16, 3})->Args({8, 32, 256, 256, 3});
  benchmark->Args({8, 32, 512, 512, 3})->Args({8, 16, 512, 512, 3})->Args({8, 128, 64, 128, 3});
  benchmark->Args({128, 28, 1, 32, 3})->Args({128, 14, 32, 64, 3});
  benchmark->Args({64, 8, 64, 64, 1})->Args({8, 30, 64, 192, 5});
}

BENCHMARK(conv<Pass::forward>)->Apply(conv_sizes);
BENCHMARK(conv<Pass::input_gradient>)->Apply(conv_sizes);
BENCHMARK(conv<Pass::weight_gradient>)->Apply(conv_sizes);

}  // namespace
}  // namespace reel::bench
