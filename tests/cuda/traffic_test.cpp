// The hot kernels' accesses, as the simulator counts them. The test prints each kernel's.
#include <iostream>

#include <fmt/format.h>

#include "reel/autograd/functional.h"
#include "reel/autograd/sequence.h"
#include "reel/autograd/tape.h"

#include "convolutions.h"
#include "simulator/queries.h"

namespace reel::testing {
namespace {

class LargeTraffic : public GpuTest {
 protected:
  void SetUp() override {
#ifdef __clang__
    GTEST_SKIP() << "clang splits a pack's access into one for each element";
#endif
    if (sim::mode() != sim::Mode::tsan) GTEST_SKIP();
  }

  /// Each kernel may cost so much more than the least.
  static void expect_little_waste(const std::function<void()>& work, double waste = 0.07) {
    const auto kernels = sim::count_traffic(work);
    EXPECT_FALSE(kernels.empty());
    for (const auto& [name, traffic] : kernels) {
      if (name == "reel::do_nothing()") continue;  // probes the GPU
      std::cout << fmt::format("{:6} sectors for {:6}, {:6} passes for {:6}: {}\n", traffic.sectors,
                               traffic.least_sectors, traffic.passes, traffic.least_passes, name);
      EXPECT_GT(traffic.least_sectors, 0) << name;
      EXPECT_LE(traffic.sectors, (1 + waste) * traffic.least_sectors) << name;
      EXPECT_LE(traffic.passes, (1 + waste) * traffic.least_passes) << name;
    }
  }

  Parameter input(const Shape& shape) const { return Parameter(noise(shape, {.device = gpu})); }

  static void both_ways(const std::function<Var()>& forward) {
    Tape tape;
    const Var y = forward();
    tape.backward(y, y.value());
  }
};

TEST_F(LargeTraffic, OfConvolutionAndAttention) {
  const Tuned tuned("wide_tile_blocks=1");
  for (const Precision precision : {Precision::float32, Precision::tf32, Precision::bf16}) {
    const Context rounding({.threads = 1, .precision = precision});
    expect_little_waste([&] {
      for (const std::int64_t channels : {16, 64, 128}) {
        const kernels::ConvShape shape{{1, axis(16, 3, 1, 1), axis(8, 1)}, channels, channels, 1};
        convolve_three_ways(shape, {.device = gpu}, true);
      }
      const Parameter x = input({1, 1, 64, 64});
      both_ways([&] { return scaled_dot_product_attention(x, x, x, {.causal = true}); });
    });
  }
}

TEST_F(LargeTraffic, OfTheKernelsThatMemoryBounds) {
  const Parameter images(
      kernels::in_order(noise({4, 32, 8, 8}, {.device = gpu}), channels_last_order(4)));
  const Parameter channels = input({32});
  const Parameter table = input({16, 64});
  const Parameter bias = input({16});
  const Tensor tokens = randint({256}, 0, 16, RandomStream(1), gpu);
  expect_little_waste([&] {
    convolve_three_ways({{2, axis(8, 3, 1, 1), axis(8, 3, 1, 1)}, 32, 32, 32}, {.device = gpu},
                        true);
    both_ways([&] { return max_pool2d(batch_norm(images, channels, channels, {}), 2); });
    both_ways([&] { return linear(embedding(tokens, table), table, bias); });
  });
}

}  // namespace
}  // namespace reel::testing
