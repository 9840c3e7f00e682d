#pragma once

#include <cmath>
#include <map>
#include <string>

#include <gmock/gmock.h>

#include "reel/core/context.h"
#include "reel/train/data_parallel.h"

#include "support/device.h"

namespace reel::testing {

using Weights = std::map<std::string, Tensor>;

/// Runs under mpiexec, once for each strategy. A rank must never leave a test early, as a failed
/// ASSERT would make it.
class OnRanks : public ::testing::TestWithParam<Strategy> {
 protected:
  void SetUp() override {
    if (ranks.size() == 1) GTEST_SKIP() << "start it with mpiexec";
  }

  static bool has_server() { return GetParam() == Strategy::parameter_server; }
  bool is_first() const { return ranks.rank() == 0; }
  bool is_last() const { return ranks.rank() + 1 == ranks.size(); }
  /// Whether backward leaves the gradients on this rank.
  bool has_gradients() const { return !has_server() || is_first(); }

  /// Within `tolerance` of `expected`, and bit for bit the same on all ranks.
  void expect_weights(const Weights& actual, const Weights& expected, double tolerance) const {
    std::string bytes;
    for (const auto& [name, tensor] : expected) {
      const auto values = actual.at(name).to_vector<double>();
      const auto wanted = tensor.to_vector<double>();
      std::size_t wrong = 0;
      for (std::size_t i = 0; i < values.size(); ++i) {
        wrong += std::abs(values[i] - wanted[i]) <= tolerance ? 0 : 1;
      }
      EXPECT_EQ(wrong, 0U) << name;
      bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
    }
    EXPECT_TRUE(ranks.broadcast(bytes) == bytes) << "rank " << ranks.rank() << " differs from 0";
  }

  Context context{test_context()};
  Device device = test_device();
  Ranks ranks = Ranks::world({.stall_seconds = 120});
  ParallelOptions options{.ranks = ranks, .strategy = GetParam()};
};

inline auto both_strategies() {
  return ::testing::Values(Strategy::allreduce, Strategy::parameter_server);
}

inline std::string strategy_name(const ::testing::TestParamInfo<Strategy>& info) {
  return info.param == Strategy::allreduce ? "allreduce" : "server";
}

}  // namespace reel::testing
