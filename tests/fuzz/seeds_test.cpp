#include <gtest/gtest.h>

#include "fuzz/target.h"

namespace reel::fuzz {
namespace {

// A seed that is refused would leave the fuzzer at the reader's door.
TEST(FuzzTargets, TakeEachOfTheirSeedsToTheEnd) {
  for (const Target& target : all_targets()) {
    const Inputs seeds = target.seeds(TempFolder());
    EXPECT_FALSE(seeds.empty()) << target.name;
    for (std::size_t i = 0; i < seeds.size(); ++i) {
      EXPECT_NO_THROW(run(target, seeds[i])) << target.name << ", seed " << i + 1;
    }
  }
}

}  // namespace
}  // namespace reel::fuzz
