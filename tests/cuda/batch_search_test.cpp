#include "fixture.h"
#include "train/measured_peak.h"

namespace reel::testing {
namespace {

using BatchSearchOnGpu = GpuTest;
using LargeBatchSearchOnGpu = GpuTest;

TEST_F(BatchSearchOnGpu, IsExactForTheSevenNamedModelsMadeNarrow) {
  for (const char* name : seven_models) {
    SCOPED_TRACE(name);
    // The peak comes in the second whole batch, so the size past the limit needs two as well.
    SmallRun run(name, name == std::string("alexnet") ? Shape{2, 11, 11} : Shape{2, 4, 4}, 6, 3);
    run.narrow();
    expect_exact_search(run, 2, gpu);
  }
}

TEST_F(LargeBatchSearchOnGpu, PredictsThePeakOfTheSevenNamedModels) {
  for (const char* name : seven_models) {
    SmallRun run(name, name == std::string("alexnet") ? Shape{2, 11, 11} : Shape{2, 4, 4}, 4, 1);
    EXPECT_EQ(run.measured_peak(2, gpu), run.predicted_peak(2, gpu)) << name;
  }
}

}  // namespace
}  // namespace reel::testing
