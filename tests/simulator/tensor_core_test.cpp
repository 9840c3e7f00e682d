// WMMA and the counts of traffic, each with planted bugs.

#include "fixture.h"

namespace reel::sim::samples {
namespace {

class TensorCores : public ::testing::Test, public Gpu {
 public:
  std::vector<float> product(const std::vector<float>& a, const std::vector<float>& b, bool in_bf16,
                             Bug bug) {
    float* c = allocate(256);
    ok(multiply(stream, upload(a), upload(b), c, in_bf16, bug));
    return download(c, 256);
  }

  /// Of 16 times x * 1.
  float mean_product(float x, bool in_bf16, Bug bug = Bug::none) {
    return product(std::vector(256, x), std::vector(256, 1.0F), in_bf16, bug)[255] / 16;
  }
};

TEST_F(TensorCores, MultiplyWholeNumbersExactly) {
  std::vector<float> a(256);
  std::vector<float> b(256);
  std::vector<float> expected(256);
  for (int i = 0; i < 256; ++i) {
    a[i] = float(i * 7 % 31);
    b[i] = float(i * 5 % 23 - 9);
  }
  for (int i = 0; i < 256 * 16; ++i) expected[i / 16] += a[i / 256 * 16 + i % 16] * b[i % 256];
  for (const bool in_bf16 : {false, true}) EXPECT_EQ(product(a, b, in_bf16, Bug::none), expected);
}

TEST_F(TensorCores, RoundTheirOperandsOrElseCutThemShort) {
  EXPECT_EQ(mean_product(1 + 0x1p-11, false), 1 + 0x1p-10);
  EXPECT_EQ(mean_product(1 + 0x1p-11, false, Bug::tf32_not_rounded), 1);
  EXPECT_EQ(mean_product(1 + 0x1p-8, true), 1);
  EXPECT_EQ(mean_product(1 + 0x3p-8, true), 1 + 0x1p-6);
}

TEST_F(TensorCores, RefuseWhatAGpuLeavesUndefined) {
  EXPECT_DEATH(mean_product(1, true, Bug::fragment_misaligned), "not aligned to 32 bytes");
  EXPECT_DEATH(mean_product(1, false, Bug::fragment_stride_odd), "not a multiple of 16 bytes");
  EXPECT_DEATH(mean_product(1, true, Bug::fragment_for_each_lane), "the same address");
  EXPECT_DEATH(mean_product(1, true, Bug::fragment_in_branch), "needs the whole warp");
}

class CheckedTensorCores : public TensorCores {
  void SetUp() override {
    if (mode() != Mode::tsan) GTEST_SKIP();
  }
};

TEST_F(CheckedTensorCores, OrderNoAccessToMemory) {
  EXPECT_DEATH(mean_product(1, true, Bug::no_barrier_before_read), "race in shared memory");
  EXPECT_DEATH(mean_product(1, true, Bug::no_warp_barrier), "race in shared memory|not set yet");
}

TEST_F(CheckedTensorCores, CountTheConflictsOfAFragment) {
  const auto passes = [&](Bug bug) {
    return count_traffic([&] { mean_product(1, false, bug); }).begin()->second.passes;
  };
  EXPECT_EQ(passes(Bug::tile_not_padded) - passes(Bug::none), 4 * 4);  // 4 loads of 4 passes, twice
}

TEST_F(CheckedTensorCores, CountUncoalescedAccessesAndBankConflicts) {
  const auto cost = [&](Bug bug) {
    const auto copy = [&] { ok(copy_square(stream, upload(pattern(1024)), allocate(1024), bug)); };
    const Traffic traffic = count_traffic(copy).begin()->second;
    EXPECT_EQ(traffic.least_sectors, 2 * 128);
    EXPECT_EQ(traffic.least_passes, 2 * 32);
    return std::pair<int, int>(traffic.sectors, traffic.passes);
  };
  EXPECT_EQ(cost(Bug::none), std::pair(2 * 128, 2 * 32));
  EXPECT_EQ(cost(Bug::tile_not_padded), std::pair(2 * 128, 2 * 32 * 32));
  EXPECT_EQ(cost(Bug::rows_across_lanes), std::pair(128 + 1024, 2 * 32));
}

}  // namespace
}  // namespace reel::sim::samples
