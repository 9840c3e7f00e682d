#include <cmath>

#include <gmock/gmock.h>

#include "reel/train/observer.h"
#include "reel/train/progress.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

using ::testing::ContainsRegex;
using testing::fails_with;
using ::testing::StartsWith;

TEST(Observer, WritesARowForEachStep) {
  Observer observer;
  observer.record(10, "loss", 0.5);
  observer.record(20, "loss", 0.25);
  observer.record(20, "score", 1e-7);
  observer.record(5, "early", 3);
  EXPECT_EQ(observer.csv(), "step,loss,score,early\n5,,,3\n10,0.5,,\n20,0.25,1e-07,\n");
  EXPECT_THAT([&] { observer.record(20, "loss", 1); }, fails_with("loss", "20"));
}

TEST(Observer, NamesStayTextInCsv) {
  Observer observer;
  for (const char* name : {"a,b", "say \"hi\"", "two\nlines", "=1+1"}) observer.record(1, name, 0);
  EXPECT_EQ(observer.csv(), "step,\"a,b\",\"say \"\"hi\"\"\",\"two\nlines\",'=1+1\n1,0,0,0,0\n");
}

TEST(Observer, NamesStayTextInPlots) {
  const testing::TempFolder folder;
  const std::string touch = "touch " + (folder / "ran").string();
  for (const std::string& text :
       {'`' + touch + '`', "'\"`" + touch + "`\"'", "x'\n!" + touch + "\n", "'; system '" + touch,
        "x''`" + touch + '`', std::string("a_b^c @d $e #f {/g} %s \\")}) {
    Observer observer;
    observer.record(1, text, 1);
    observer.plot(folder / "it's `a` plot.png", {.title = text, .label = text});
    EXPECT_THAT(folder.read("it's `a` plot.png"), StartsWith("\x89PNG"));
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
}

TEST(Observer, PlotsAwkwardValues) {
  const testing::TempFolder folder;
  for (const auto& values :
       {std::vector{0.0, 0.0}, {-1.0, 1e6}, {1e-30, 1e30}, {double(NAN), 1.0}}) {
    Observer observer;
    observer.record(0, "loss", values[0]);
    observer.record(1, "loss", values[1]);
    EXPECT_NO_THROW(observer.plot(folder / "loss.png"));
  }
  EXPECT_THAT([&] { Observer().plot(folder / "loss.png"); }, fails_with("no values"));
}

TEST(Progress, IsPlainLinesInALog) {
  const auto log = [](bool visible) {
    ::testing::internal::CaptureStderr();
    {
      Progress progress({"train", 4, "steps", visible});
      progress.note("halfway");
      progress.set_detail("loss 0.5");
      progress.update(4);
    }
    return ::testing::internal::GetCapturedStderr();
  };
  EXPECT_THAT(log(true), ContainsRegex("^halfway\ntrain: 4/4 steps, [0-9.]+/s, .*, loss 0.5\n$"));
  EXPECT_EQ(log(false), "");
}

TEST(Progress, DurationsAreShort) {
  EXPECT_EQ(format_duration(8.24), "8.2s");
  EXPECT_EQ(format_duration(59.99), "1m00s");
  EXPECT_EQ(format_duration(185), "3m05s");
  EXPECT_EQ(format_duration(8040), "2h14m");
}

}  // namespace
}  // namespace reel
