// The update rules' arithmetic is checked in tests/nn. These run on the test device.
#include "reel/kernels/update.h"

#include <cmath>

#include "reel/kernels/tensors.h"
#include "reel/kernels/track_loss.h"
#include "reel/kernels/update_rules.h"

#include "support/device.h"
#include "support/errors.h"
#include "support/simd.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using std::int64_t;

class Stepping : public ::testing::Test {
 protected:
  void track(const Tensor& totals, double loss, DType dtype, double weight) const {
    kernels::launch(device, kernels::TrackLoss{totals, full({}, loss, {dtype, device}), weight});
  }

  /// One step of momentum, at half of a rate of 1, reaches each element of each slot just once.
  void expect_one_update_each(const std::vector<int64_t>& sizes) const {
    std::vector<kernels::UpdateSlot> slots;
    std::vector<double> counts = {1};
    for (const int64_t size : sizes) {
      slots.push_back({.weight = full({size}, double(slots.size()), {.device = device}),
                       .gradient = counting({size}).to(device),
                       .state = {full({size}, 4, {.device = device})},
                       .counter = std::ssize(counts) + 1});
      counts.insert(counts.end(), {0, 1});  // every other counter has no slot
    }
    const Tensor steps = zeros({std::ssize(counts)}, {DType::int64, device});
    const kernels::UpdateStep step{
        ones({}, {DType::float64, device}), {.warmup_steps = 2}, steps, slots};
    kernels::launch(device, kernels::Update{step, kernels::MomentumRule{.momentum = 0.5}});
    EXPECT_THAT(values_of(steps), are(counts));
    for (int64_t slot = 0; slot < std::ssize(slots); ++slot) {
      const auto weights = values_of(slots[slot].weight);
      const auto velocities = values_of(slots[slot].state[0]);
      for (int64_t i = 0; i < sizes[slot]; ++i) {
        ASSERT_EQ(velocities[i], i + 2) << "slot " << slot;
        ASSERT_EQ(weights[i], slot - (i + 2) / 2.0) << "slot " << slot;
      }
    }
  }

  Context context{test_context(3)};
  Device device = test_device();
};

using LargeStepping = Stepping;

TEST_F(Stepping, UpdatesEveryElementOnce) {
  for_each_target(device, [&] {
    expect_one_update_each({});
    expect_one_update_each({1, 0, 15, 16, 17, 255, 257, 1025, 0});
    expect_one_update_each(std::vector<int64_t>(300, 3));
  });
}

TEST_F(LargeStepping, UpdatesEveryElementOnce) {
  for_each_target(device, [&] { expect_one_update_each({5, 70001, 0, 32768, 1, 20000}); });
}

TEST_F(Stepping, TracksTheWeightedLoss) {
  const Tensor totals = zeros({3}, {DType::float64, device});
  track(totals, 0.5, DType::float32, 64);
  track(totals, 0.1, DType::float64, 3);
  EXPECT_THAT(values_of(totals), are({2, 32.3, 32.3}, 1e-14));
}

TEST_F(Stepping, ReportsTheFirstLossThatIsNotFinite) {
  for (const auto& entry : {std::pair{NAN, "nan"}, {INFINITY, "inf"}, {-INFINITY, "-inf"}}) {
    const Tensor totals = zeros({3}, {DType::float64, device});
    const auto three_steps = [&] {
      for (const float loss : {1.0F, entry.first, NAN}) track(totals, loss, DType::float32, 1);
      context.wait(device);
    };
    EXPECT_THAT(three_steps, fails_with(entry.second, "step 2"));
  }
}

}  // namespace
}  // namespace reel::testing
