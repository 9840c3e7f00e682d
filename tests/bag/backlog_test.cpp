#include <thread>

#include <gmock/gmock.h>

#include "work_queue.h"

namespace reel::bagging {
namespace {

TEST(Backlog, StaysShortWhenSavingIsSlowerThanTraining) {
  constexpr int members = 1000;
  LocalQueue queue({}, /*workers=*/1);
  const std::jthread worker([&] {
    for (int member = 0; member < members; ++member) queue.hand_in(std::to_string(member));
    queue.close();
  });
  int taken = 0;
  while (const auto reports = queue.take_reports()) {
    EXPECT_LT(reports->size(), 32);
    for (const std::string& report : *reports) EXPECT_EQ(report, std::to_string(taken++));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_EQ(taken, members);
}

}  // namespace
}  // namespace reel::bagging
