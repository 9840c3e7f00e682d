#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include <gmock/gmock.h>

#include "reel/data/images.h"
#include "reel/io/progress.h"
#include "reel/report/confusion_matrix.h"
#include "reel/report/observer.h"
#include "reel/report/plot.h"
#include "reel/report/resource_monitor.h"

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

// gnuplot draws a letter that no font has as a dark box of the picture's size.
TEST(Plot, HasAFontForNamesInAnyScript) {
  const testing::TempFolder folder;
  plot(folder / "a.png", {{.name = "кот 猫 고양이 แมว ✅", .x = {0, 1}, .y = {0, 1}}}, {});
  const std::vector<float> levels = load_image(folder / "a.png").to_vector();
  const auto dark = std::ranges::count_if(levels, [](float level) { return level < 128; });
  EXPECT_LT(dark, std::ssize(levels) / 50);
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

TEST(Observer, HistoryKeepsEveryBit) {
  const std::vector<double> values{0.1, -0.0, 1e-310, 1.0 / 3, HUGE_VAL, -HUGE_VAL, std::nan("")};
  Observer first;
  for (int step = 0; step < 7; ++step) first.record(step - 1, "a \"name\"\n", values[step]);
  Observer second;
  second.record(9, "gone", 1);
  second.restore(first.history());
  EXPECT_EQ(second.csv(), first.csv());
  const auto points = second.series("a \"name\"\n");
  for (int step = 0; step < 6; ++step) EXPECT_EQ(points.at(step).value, values[step]);
  EXPECT_TRUE(std::isnan(points.at(6).value));

  EXPECT_THAT([&] { second.restore(first.history().substr(0, 30)); }, fails_with("damaged"));
  EXPECT_THAT([&] { second.restore(R"({"version":2})"); }, fails_with("version 2"));
  EXPECT_EQ(second.csv(), first.csv());
}

std::string picture_of(const std::vector<Curve>& curves, const PlotOptions& options = {}) {
  const testing::TempFolder folder;
  plot(folder / "plot.png", curves, options);
  return folder.read("plot.png");
}

TEST(Plot, LeavesOutWhatItCannotShow) {
  const auto with = [](double y) {
    return picture_of({{"a", {1, 2, 3, 4, 5}, {1, 2, y, 3, 40}}}, {.y_scale = Scale::log});
  };
  const std::string gap = with(std::nan(""));
  EXPECT_TRUE(with(-1) == gap);
  EXPECT_FALSE(with(5) == gap);
}

TEST(Plot, ChoosesALogScaleForAWideRange) {
  const auto is_log = [](double highest) {
    const std::vector<Curve> curves{{"", {0, 1}, {1, highest}}};
    return picture_of(curves, {.y_scale = Scale::automatic}) != picture_of(curves);
  };
  EXPECT_FALSE(is_log(3));
  EXPECT_TRUE(is_log(100));
}

TEST(Plot, DrawsOnePointAndManyCurves) {
  EXPECT_THAT(picture_of({{"", {0}, {1e-200}}}, {.equal_axes = true}), StartsWith("\x89PNG"));
  const Curve curve{"a curve's name", {1, 1.1}, {1e-290, 1e290}, Curve::Style::lines_and_points};
  EXPECT_THAT(picture_of(std::vector(40, curve), {.x_scale = Scale::log, .y_scale = Scale::log}),
              StartsWith("\x89PNG"));
}

TEST(Plot, NamesWhatIsWrong) {
  EXPECT_THAT([] { picture_of({{"path", {1, 2}, {1}}}); }, fails_with("'path'", "2 values of x"));
  EXPECT_THAT([] { picture_of({{"", {1}, {HUGE_VAL}}}); }, fails_with("no values"));
  EXPECT_THAT([] { picture_of({{"", {1}, {1}}}, {.y_scale = Scale::log, .equal_axes = true}); },
              fails_with("linear scales"));
}

TEST(ConfusionMatrix, CountsClassesAndScores) {
  ConfusionMatrix matrix(3);
  EXPECT_TRUE(std::isnan(matrix.accuracy()));
  matrix.add(Tensor::from<std::int64_t>({0, 2, 2}), Tensor::from<std::uint8_t>({0, 1, 1}));
  const Tensor by_column = Tensor::from<float>({1, 3, 5, NAN, 5, 9}, {3, 2});
  matrix.add(by_column.transpose(0, 1), Tensor::from<std::int64_t>({1, 2}));
  EXPECT_EQ(matrix.count(0, 0), 1);
  EXPECT_EQ(matrix.count(1, 2), 2);
  EXPECT_EQ(matrix.count(1, 1), 1);  // the first of two equal scores
  EXPECT_EQ(matrix.count(2, 1), 1);  // NaN
  EXPECT_EQ(matrix.count(2, 2), 0);
  EXPECT_EQ(matrix.accuracy(), 0.4);

  const Tensor good = Tensor::from<float>({0, 1});
  EXPECT_THAT([&] { matrix.add(good, Tensor::from<float>({0, 3})); }, fails_with("3 in row 1"));
  EXPECT_THAT([&] { matrix.add(Tensor::from<float>({0, 0.5}), good); }, fails_with("0.5"));
  EXPECT_THAT([&] { matrix.add(by_column, good); }, fails_with("[3, 2]", "[2]"));
  EXPECT_EQ(matrix.total(), 5);
}

TEST(ConfusionMatrix, DrawsAnyNamesAndAnyNumberOfClasses) {
  const testing::TempFolder folder;
  const std::string touch = "`touch " + (folder / "ran").string() + '`';
  ConfusionMatrix named({touch, "100%s %n", "caf\xe9's", ""});
  for (ConfusionMatrix matrix : {named, ConfusionMatrix(1), ConfusionMatrix(20'001)}) {
    EXPECT_THAT([&] { matrix.plot(folder / "matrix.png"); }, fails_with("no samples"));
    matrix.add(Tensor::from<std::int64_t>({0}), Tensor::from<std::int64_t>({matrix.classes() - 1}));
    matrix.plot(folder / "matrix.png", touch);
    EXPECT_THAT(folder.read("matrix.png"), StartsWith("\x89PNG"));
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
}

constexpr std::string_view resources_header = "seconds,cpu_percent,resident_bytes,own_bytes\n";

TEST(ResourceMonitor, SeesMemoryThatIsTakenWhileItRuns) {
  const testing::TempFolder folder;
  ResourceMonitor monitor(folder.write("resources.csv", "an earlier run's\n"));
  const auto next_sample = [&] {
    const std::size_t count = monitor.samples().size();
    while (monitor.samples().size() == count) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return monitor.samples().back();
  };
  const ResourceMonitor::Sample before = next_sample();
  const std::string block(64 << 20, 'x');
  const ResourceMonitor::Sample after = next_sample();
  monitor.stop();
  EXPECT_EQ(block.find('y'), std::string::npos);
  EXPECT_GT(after.own_bytes, before.own_bytes + (48 << 20));
  EXPECT_GE(after.resident_bytes, after.own_bytes);

  const std::string text = folder.read("resources.csv");
  EXPECT_THAT(text, StartsWith(resources_header));
  EXPECT_EQ(std::ranges::count(text, '\n'), std::ssize(monitor.samples()) + 1);
  monitor.plot(folder / "resources.png");
  EXPECT_THAT(folder.read("resources.png"), StartsWith("\x89PNG"));
}

TEST(ResourceMonitor, ContinuesAfterAKill) {
  const testing::TempFolder folder;
  const std::string whole = std::string(resources_header) + "5000.5,190.0,2048,1024\n";
  ResourceMonitor(folder.write("resources.csv", whole + "5010.5,19"), {.resume = true}).stop();
  EXPECT_THAT(folder.read("resources.csv"), StartsWith(whole));

  ResourceMonitor third(folder / "resources.csv", {.resume = true});
  third.stop();
  const auto samples = third.samples();
  ASSERT_GE(samples.size(), 3U);
  EXPECT_EQ(samples[0].own_bytes, 1024);
  EXPECT_TRUE(std::ranges::is_sorted(samples, {}, &ResourceMonitor::Sample::seconds));

  const auto damaged = folder.write("damaged.csv", whole + "1,2,three,4\n");
  EXPECT_THAT([&] { ResourceMonitor(damaged, {.resume = true}).stop(); },
              fails_with("damaged.csv", "line 3"));
  EXPECT_THAT([&] { ResourceMonitor(folder / "none/resources.csv").stop(); },
              fails_with("cannot write", "none/resources.csv"));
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
