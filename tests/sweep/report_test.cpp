#include "report.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <gmock/gmock.h>

#include "reel/report/plot.h"

#include "report/colours.h"
#include "report/page.h"
#include "report/plots.h"
#include "report/text.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel::sweeps {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
using enum TrialStatus;

class SweepReport : public ::testing::Test {
 protected:
  SweepRow& add(std::vector<SettingValue> values, double loss, TrialStatus status = ok) {
    SweepRow row{.run_num = std::ssize(result.rows) + 1,
                 .values = std::move(values),
                 .running_time = 2,
                 .status = status};
    if (status != failed) row.metrics[result.objective] = loss;
    return result.rows.emplace_back(std::move(row));
  }

  void record(SweepRow& row, std::string_view csv) const {
    const std::string name = next_folder_of(row);
    fs::create_directory(folder / name);
    folder.write(name + "/metrics.csv", csv);
    row.runs.push_back({.folder = folder / name});
  }

  void add_grid() {
    result.variables = {{.name = "lr", .values = {0.1, 1, 10}},
                        {.name = "net", .values = {"a", "宽"}}};
    add({0.1, "宽"}, 0.25);
    add({0.1, "a"}, 0.5);
    add({1, "a"}, 3e9);
    add({1, "宽"}, 0.125, pruned).stop_after_epochs = 1;
    add({10, "a"}, NAN, diverged);
    add({10, "宽"}, 0, failed).reason = "exit status 3";
  }

  std::vector<std::string> pictures() const {
    std::vector<std::string> names;
    for (const std::string_view name : report_files) {
      if (folder.read(name).starts_with("\x89PNG")) names.emplace_back(name);
    }
    return names;
  }

  testing::TempFolder folder;
  SweepResult result{.folder = folder.path(), .objective = "loss"};

 private:
  static std::string next_folder_of(const SweepRow& row) {
    return std::to_string(row.run_num) + '-' + std::to_string(row.runs.size());
  }
};

TEST_F(SweepReport, TableIsRankedAndAligned) {
  EXPECT_EQ(to_string(result), "no trial has ended");
  add_grid();
  result.metric_names = {"loss", "score", "steps"};
  for (int i = 0; i < 2; ++i) result.rows[i].metrics.insert({{"score", 90 - i}, {"steps", 100}});
  result.rows[0].spread = {{"loss", 0.0123}};
  EXPECT_EQ(to_string(result),
            "rank  run   lr  net               loss  score  time  status\n"
            "   1    1  0.1  宽      0.2500 ± 0.012     90  2.0s  ok\n"
            "   2    2  0.1  a       0.5000             89  2.0s  ok\n"
            "   3    3    1  a    3.000e+09                 2.0s  ok\n"
            "   4    4    1  宽      0.1250                 2.0s  pruned at epoch 1\n"
            "        5   10  a          NaN                 2.0s  diverged\n"
            "        6   10  宽                             2.0s  failed\n"
            "6 trials: 3 ok, 1 diverged, 1 failed, 1 pruned");
  EXPECT_THAT(to_string(result, 2), AllOf(HasSubstr("the best 2 of 6"), Not(HasSubstr("e+09"))));
}

TEST_F(SweepReport, TableTellsTheBestApart) {
  add({}, 0.123451);
  add({}, 0.123462);
  EXPECT_THAT(to_string(result), AllOf(HasSubstr("0.12345 "), HasSubstr("0.12346 ")));
}

TEST(SweepText, IsPrintable) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff\xc2\x9b\xed\xa0\x80é"),
            R"(a\x1b[2J\n\xff\xc2\x9b\xed\xa0\x80é)");
  EXPECT_EQ(abridged("данные/первый.csv", 8), "данн…csv");
  EXPECT_EQ(number_text(9.99996), "10.00");
  EXPECT_EQ(number_text(123456.7), "123457");
  EXPECT_EQ(number_text(-0.0), "0");
}

TEST(ShadeScale, IsNotFlattenedByHugeValues) {
  const ShadeScale scale({0.1, 0.2, 0.3, 0.4, 1e9, 1e30, NAN}, /*higher_is_better=*/false);
  EXPECT_EQ(scale.shade_of(0.1), 1);
  EXPECT_GT(scale.shade_of(0.2) - scale.shade_of(0.3), 0.2);
  EXPECT_GT(scale.shade_of(0.4), 0.2);
  EXPECT_EQ(scale.shade_of(1e9), 0);
  EXPECT_NEAR(scale.value_at(scale.shade_of(0.3)), 0.3, 1e-12);
  EXPECT_EQ(ShadeScale({0.5, 0.9}, /*higher_is_better=*/true).shade_of(0.9), 1);
}

TEST_F(SweepReport, HeatMapLabelsEachCell) {
  add_grid();
  EXPECT_THAT(heat_map(result, 0, 1).script,
              AllOf(HasSubstr("'0.2500' at 0,1 "), HasSubstr("'0.5000' at 0,0 "),
                    HasSubstr("'3.0e+09' at 1,0 "), HasSubstr("'pruned' at 1,"),
                    HasSubstr("'diverged' at 2,0 "), HasSubstr("'failed' at 2,1 ")));
}

TEST_F(SweepReport, LinePlotShowsSpreadAndSetsAHugeLossAside) {
  result.variables = {{.name = "width", .values = {1, 2, 3}}};
  add({1}, 0.5).spread = {{"loss", 0.25}};
  add({2}, 0.75);
  add({3}, 1e9);
  EXPECT_THAT(
      line_plot(result, 0).value_or(PlotScript{}).script,
      AllOf(HasSubstr("\n1 0.5 0.25\n"), HasSubstr("off the scale"), Not(HasSubstr("1000000000"))));
}

TEST_F(SweepReport, EmbedsPicturesOfAnyLength) {
  const std::vector<Figure> figures{{"a", "\xFF"}, {"b", "\xFF\x80"}, {"c", "\xFF\x80!"}};
  EXPECT_THAT(
      page_of(result, figures, {}),
      AllOf(HasSubstr("base64,/w==\""), HasSubstr("base64,/4A=\""), HasSubstr("base64,/4Ah\"")));
}

TEST_F(SweepReport, DrawsThePicturesThatSuitTheVariables) {
  EXPECT_THAT(write_report(result, true), IsEmpty());
  EXPECT_THAT(pictures(), IsEmpty());

  add_grid();
  record(result.rows[1], "step,loss\n1,2\n2,1\n");
  EXPECT_THAT(write_report(result, true), IsEmpty());
  EXPECT_THAT(pictures(), ElementsAre("heatmap.png", "curves.png"));
  EXPECT_THAT(folder.read("report.html"), HasSubstr("data:image/png;base64,iVBORw0KGgo"));

  result.variables[0] = {.name = "lr", .range = SettingRange{0.1, 10, true}};
  result.rows[1].runs.clear();
  EXPECT_THAT(write_report(result, true), IsEmpty());
  EXPECT_THAT(pictures(), ElementsAre("heatmap.png", "progress.png"));

  result.variables = {{.name = "lr", .values = {0.1, 1, 10}}, {.name = "net", .values = {"a"}}};
  EXPECT_THAT(write_report(result, true), IsEmpty());
  EXPECT_THAT(pictures(), ElementsAre("line.png"));

  result.variables.assign(3, result.variables[0]);
  for (SweepRow& row : result.rows) row.values.assign(3, SettingValue(row.values[0]));
  EXPECT_THAT(write_report(result, true), IsEmpty());
  EXPECT_THAT(pictures(), ElementsAre("variables.png"));
}

TEST_F(SweepReport, DrawsAHeatMapWithoutAScore) {
  result.variables.assign(2, {.name = "x", .values = {1, 2}});
  record(add({1, 2}, NAN, diverged), "step,loss\n1,nan\n");
  EXPECT_THAT(write_report(result, true), IsEmpty());
  EXPECT_THAT(pictures(), ElementsAre("heatmap.png"));
}

TEST_F(SweepReport, ReadsCurvesByEpochIfAllRunsHaveIt) {
  record(add({}, 1), "step,epoch,train_loss,loss\n10,0.5,4,\n20,1,3,2\n");
  record(result.rows[0], "\xEF\xBB\xBF\"step\",epoch,loss\r\n5,1,7\r\n");
  add({}, 2);
  RunCurves curves = read_curves(result);
  ASSERT_EQ(curves.sets.size(), 2);
  EXPECT_EQ(curves.sets[0].x_name, "epoch");
  EXPECT_THAT(curves.sets[0].curves[0].y, ElementsAre(2, ::testing::IsNan(), 7));
  EXPECT_THAT(curves.sets[0].curves[1].y, IsEmpty());
  EXPECT_THAT(curves.sets[1].curves[0].x, ElementsAre(0.5, 1));

  record(result.rows[1], "step,loss\n3,9\n");
  record(result.rows[1], "step;loss\n3;9\n");
  curves = read_curves(result);
  EXPECT_THAT(curves.sets[0].curves[0].x, ElementsAre(20, ::testing::IsNan(), 5));
  EXPECT_THAT(curves.warning, AllOf(HasSubstr("2-1/metrics.csv"), HasSubstr("commas")));
}

TEST_F(SweepReport, UsersTextStaysText) {
  const std::string text = "''\"`touch " + (folder / "ran").string() + "`</script><i>&%s{}\n\xff学";
  result.objective = result.best_command = text;
  result.variables.assign(2, {.name = text, .values = {text, "`false`"}});
  result.constants = {{.name = text, .value = text}};
  record(add({text, text}, 1), "step,\"<i>`false`'\"\n1,2\n2,3\n");
  add({text, "`false`"}, 0, failed).reason = text;
  EXPECT_THAT(write_report(result, true), IsEmpty());
  EXPECT_FALSE(fs::exists(folder / "ran"));

  const std::string page = folder.read("report.html");
  EXPECT_THAT(page, AllOf(HasSubstr("<pre>&#39;&#39;&#34;`touch "), HasSubstr("\\xff学</pre>"),
                          Not(HasSubstr("<i>"))));
  EXPECT_EQ(page.find("</script>"), page.rfind("</script>"));
}

TEST_F(SweepReport, AMissingGnuplotCostsOnlyThePictures) {
  add_grid();
  record(result.rows[0], "step,loss\n1,2\n2,1\n");
  const char* const found = std::getenv("PATH");
  const std::string path = found == nullptr ? "" : found;
  ::setenv("PATH", folder.path().c_str(), 1);
  const std::vector<std::string> warnings = write_report(result, true);
  ::setenv("PATH", path.c_str(), 1);
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr("heatmap.png, curves.png: gnuplot is not installed")));
  EXPECT_THAT(folder.read("report.html"),
              AllOf(HasSubstr("exit status 3"), Not(HasSubstr("<img"))));
}

TEST(PlotExtras, EachChangesThePicture) {
  const testing::TempFolder folder;
  const auto picture_of = [&](const Curve& curve, const PlotOptions& options) {
    plot(folder / "plot.png", {curve}, options);
    return folder.read("plot.png");
  };
  const Curve curve{.x = {1, 2}, .y = {3, 4}};
  const std::string plain = picture_of(curve, {});
  EXPECT_THAT(plain, StartsWith("\x89PNG"));
  EXPECT_FALSE(plain == picture_of({.x = curve.x, .y = curve.y, .error = {NAN, 9}}, {}));
  EXPECT_FALSE(plain == picture_of(curve, {.y_min = 0}));
  EXPECT_FALSE(plain == picture_of(curve, {.x_ticks = {{"100% `false`", 1}}}));
  EXPECT_FALSE(plain == picture_of(curve, {.x_marks = {{"it's", 1.5}}, .y_marks = {{"", 9}}}));
  EXPECT_THAT([&] { picture_of({.x = {1}, .y = {1}, .error = {1, 2}}, {}); },
              fails_with("2 errors"));
  EXPECT_THAT([&] { picture_of(curve, {.y_min = 2, .y_max = 1}); }, fails_with("y_min"));
}

}  // namespace
}  // namespace reel::sweeps
