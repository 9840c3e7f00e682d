// Matrix multiplies and convolutions. A convolution's FLOP are those of the direct method, so
// Winograd can show more than the processor's ceiling.
#include <array>

#include <fmt/format.h>

#include "reel/autograd/ops.h"
#include "reel/core/layout.h"
#include "reel/kernels/convolution.h"
#include "reel/kernels/gemm.h"

#include "suite/suite.h"

namespace reel::bench {
namespace {

enum class Pass : std::uint8_t { forward, input_gradient, weight_gradient };

std::string family_of(std::string_view op, Pass pass) {
  constexpr std::array names{"forward", "input_gradient", "weight_gradient"};
  return fmt::format("{}<Pass::{}>", op, names.at(static_cast<int>(pass)));
}

double bytes_of(const Tensor& x, const Tensor& weight, const Tensor& y) {
  return 4.0 * double(x.numel() + weight.numel() + y.numel());
}

struct LinearSize {
  std::int64_t batch, in, out;
};

// A linear layer's passes are the three combinations of transposes. After a ReLU half of the input
// is zero, but the FLOP are those of the dense product.
void register_linear(Pass pass, LinearSize size, bool after_relu) {
  const std::string name =
      fmt::format("{}/batch:{}/in:{}/out:{}", family_of(after_relu ? "after_relu" : "linear", pass),
                  size.batch, size.in, size.out);
  register_benchmark(name, [=](Bench& bench) {
    Tensor x = bench.random({1, size.batch, size.in});
    if (after_relu) x = relu(x).value();
    const Tensor weight = bench.random({1, size.out, size.in});
    const Tensor y = bench.random({1, size.batch, size.out});
    const kernels::Gemm passes[] = {{.out = y, .a = x, .b = weight.transpose(1, 2)},
                                    {.out = x, .a = y, .b = weight},
                                    {.out = weight, .a = y.transpose(1, 2), .b = x}};
    bench.measure({2.0 * size.batch * weight.numel(), bytes_of(x, weight, y)},
                  [&] { launch(bench.device(), passes[static_cast<int>(pass)]); });
  });
}

struct ConvSize {
  std::int64_t batch, side, in, out, kernel;
};

void time_conv(Bench& bench, Pass pass, ConvSize size) {
  const auto [batch, side, in, out, kernel] = size;
  const kernels::WindowAxis axis{
      .in = side, .out = side, .size = kernel, .stride = 1, .padding = kernel / 2, .dilation = 1};
  const kernels::ConvShape shape{{batch, axis, axis}, in, out, /*groups=*/1};
  const Tensor x = bench.random({batch, in, side, side}, channels_last_order(4));
  const Tensor y = bench.random({batch, out, side, side}, channels_last_order(4));
  const Tensor filter = bench.random({out, in, kernel, kernel}, kernels::filter_order());

  const Device device = bench.device();
  bench.measure({2.0 * shape.window.out_pixels() * filter.numel(), bytes_of(x, filter, y)}, [&] {
    if (pass == Pass::forward) launch(device, kernels::Conv{shape, y, x, filter});
    if (pass == Pass::input_gradient)
      launch(device, kernels::ConvInputGradient{shape, x, y, filter});
    if (pass == Pass::weight_gradient) {
      launch(device, kernels::ConvFilterGradient{shape, filter, y, x});
    }
  });
}

constexpr LinearSize linear_sizes[] = {{256, 256, 256},    {512, 512, 512},    {1024, 1024, 1024},
                                       {2048, 2048, 2048}, {4096, 4096, 4096}, {256, 4096, 4096},
                                       {32, 4096, 4096},   {8, 4096, 4096},    {64, 8192, 1024},
                                       {16384, 64, 64},    {4096, 1000, 10}};
constexpr LinearSize after_relu_sizes[] = {{256, 4096, 4096}, {128, 1024, 1024}, {96, 512, 512}};
constexpr ConvSize conv_sizes[] = {{64, 8, 7, 128, 3},   {64, 8, 64, 64, 3},   {64, 8, 128, 128, 3},
                                   {64, 28, 16, 16, 3},  {8, 32, 256, 256, 3}, {8, 32, 512, 512, 3},
                                   {8, 16, 512, 512, 3}, {8, 128, 64, 128, 3}, {128, 28, 1, 32, 3},
                                   {128, 14, 32, 64, 3}, {64, 8, 64, 64, 1},   {8, 30, 64, 192, 5}};

}  // namespace

void register_products() {
  constexpr std::array passes{Pass::forward, Pass::input_gradient, Pass::weight_gradient};
  for (const Pass pass : passes) {
    for (const LinearSize& size : linear_sizes) register_linear(pass, size, false);
  }
  for (const Pass pass : {Pass::forward, Pass::weight_gradient}) {
    for (const LinearSize& size : after_relu_sizes) register_linear(pass, size, true);
  }
  for (const Pass pass : passes) {
    for (const ConvSize& size : conv_sizes) {
      register_benchmark(
          fmt::format("{}/batch:{}/side:{}/in:{}/out:{}/kernel:{}", family_of("conv", pass),
                      size.batch, size.side, size.in, size.out, size.kernel),
          [=](Bench& bench) { time_conv(bench, pass, size); });
    }
  }
}

}  // namespace reel::bench
