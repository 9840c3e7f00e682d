// The default recipe for tables, and the scores that people report.
#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "reel/core/random.h"

#include "program.h"

namespace reel::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class TableRuns : public Program {
 protected:
  TableRuns() : Program(REEL_TRAIN) {}

  void write(const std::string& header, int rows,
             const std::function<std::string(int)>& row) const {
    std::string text = header + '\n';
    for (int i = 0; i < rows; ++i) text += row(i) + '\n';
    folder.write("t.csv", text);
  }
  // One row in ten is rare, and x tells little of that.
  void write_imbalanced() {
    write("id,x,y", 400, [&](int i) {
      const bool is_rare = i % 10 == 0;
      return fmt::format("r{},{},{}", i, random.uniform() + (is_rare ? 0.1 : 0),
                         is_rare ? "rare" : "usual");
    });
  }

  RandomSequence random{RandomStream(1)};
  const std::string quick = "--data t.csv --no-plots --device cpu ";
  const std::string linear = quick + "--model 'linear(classes)' --lr 0.05 --epochs 20 ";
};

TEST_F(TableRuns, TheDefaultLearnsFromSkewedNumbersManyCategoriesAndDates) {
  write("size,shop,day,y", 3000, [&](int) {
    const double exponent = 12 * random.uniform();
    const std::int64_t shop = random.below(300);
    const std::int64_t day = random.below(28);
    return fmt::format("{},s{},2023-{:02}-{:02},{}", std::exp(exponent), shop, 2 + random.below(2),
                       1 + day, std::sin(exponent) + double(shop % 2) + (day % 7 == 0 ? 1.5 : 0));
  });
  const Summary trained = summary(quick + "--out run");
  EXPECT_GT(trained.at("test_r2"), 0.95);
  program = REEL_PREDICT;
  EXPECT_GT(summary("run t.csv").at("r2"), 0.95);
}

TEST_F(TableRuns, TheDefaultResumesToTheSameBitsAndSaysItsRecipe) {
  write_imbalanced();
  const std::string flags = quick + "--epochs 6 --ignore id --class-weights balanced ";
  EXPECT_THAT(run(flags + "--out whole --threads 2").err,
              ContainsRegex("model: tabular .*recipe: --loss cross-entropy --optimizer adamw "
                            ".*--lr 0.01 .*--schedule cosine .*--epochs 6"));
  summary(flags + "--out parts --threads 1 --stop-after 2.5");
  expect_failure(quick + "--epochs 6 --ignore id --out parts --resume", {"class weights"});
  summary(flags + "--out parts --resume");
  EXPECT_EQ(folder.read("parts/model.safetensors"), folder.read("whole/model.safetensors"));
  EXPECT_NEAR(summary(flags + "--micro-batch-size 20").at("test_loss"),
              summary(flags).at("test_loss"), 1e-3);
}

// With a constant input, the best answer is the weighted and smoothed share of each class.
TEST_F(TableRuns, WeightsAndSmoothingGiveTheirOptimum) {
  write("x,y", 8, [](int i) { return i < 2 ? "1,a" : "1,b"; });
  const auto share_of_a = [&](const std::string& flags) {
    program = REEL_TRAIN;
    summary(quick +
            "--model 'linear(classes)' --lr 0.05 --steps 300 --test-ratio 0 --overwrite --out r " +
            flags);
    program = REEL_PREDICT;
    const std::string csv = run("r t.csv").out;
    return std::stod(csv.substr(csv.find(',', csv.find('\n')) + 1));
  };
  EXPECT_NEAR(share_of_a("--class-weights balanced"), 0.5, 1e-3);
  EXPECT_NEAR(share_of_a("--class-weights 9,1"), 0.75, 1e-3);
  EXPECT_NEAR(share_of_a("--class-weights 9,1 --loss bce"), 0.75, 1e-3);
  EXPECT_NEAR(share_of_a("--label-smoothing 0.2"), 0.3, 1e-3);
  program = REEL_TRAIN;
  expect_failure(quick + "--class-weights 1,2,3", {"3 class weights", "2 classes"});
}

TEST_F(TableRuns, TheAbsoluteErrorFindsTheMedian) {
  write("x,y", 10, [](int i) { return i < 7 ? "1,1.5" : "1,11.5"; });
  const std::string flags =
      quick +
      "--model 'linear(1)' --lr 0.02 --schedule cosine --steps 400 --test-data t.csv --loss ";
  EXPECT_NEAR(summary(flags + "mae").at("test_mae"), 3, 0.02);
  EXPECT_NEAR(summary(flags + "mse").at("test_mae"), 4.2, 0.02);
  EXPECT_THAT(summary(flags + "huber").at("test_mae"),
              ::testing::AllOf(::testing::Gt(3.1), ::testing::Lt(4.1)));
}

TEST_F(TableRuns, AnyScoreIsMonitoredAndClassesAreScoredAndPlotted) {
  write_imbalanced();
  const Summary scores = summary(
      "--data t.csv --model 'linear(classes)' --lr 0.05 --epochs 9 --monitor validation_auc "
      "--patience 3 --out r");
  EXPECT_THAT(folder.read("r/metrics.csv"), HasSubstr("validation_auc"));
  EXPECT_GT(scores.at("best_step"), 0);
  EXPECT_NEAR((scores.at("test_recalls.0") + scores.at("test_recalls.1")) / 2,
              scores.at("test_balanced_accuracy"), 1e-9);
  EXPECT_THAT(folder.read("r/classes.csv"), StartsWith("class,rows,precision,recall,f1\nrare,8,"));
  EXPECT_TRUE(is_picture("r/roc.png") && is_picture("r/precision_recall.png"));
  summary("--data t.csv --model 'linear(1)' --target x --epochs 1 --out s");
  EXPECT_TRUE(is_picture("s/predicted.png"));
}

TEST_F(TableRuns, CrossValidationGivesTheMeanAndSpread) {
  write_imbalanced();
  const Summary scores = summary(linear + "--folds 4 --out r");
  EXPECT_NEAR(scores.at("baseline_accuracy"), 0.9, 1e-9);
  EXPECT_NEAR(scores.at("test_auc"), 0.6, 0.12);
  EXPECT_GT(scores.at("test_auc_std"), 0);
  EXPECT_EQ(scores.at("samples_seen"), 20 * 400);
  EXPECT_EQ(std::ranges::count(folder.read("r/folds.csv"), '\n'), 5);
  expect_failure(linear + "--folds 4 --test-ratio 0.3", {"--folds", "--test-ratio"});
}

TEST_F(TableRuns, ASweepsBestRunPredictsWithKeptColumns) {
  write_imbalanced();
  program = REEL_SWEEP;
  const std::string trial =
      " --no-plots --out sweep -- reel-train " + quick + "--model 'linear(classes)' --epochs 9";
  summary("--json --grid lr=0.05,0 --minimize test_loss" + trial);
  program = REEL_PREDICT;
  const Result best = run("--keep id sweep t.csv");
  EXPECT_THAT(best.err, ContainsRegex("best run: sweep/trials/1/"));
  EXPECT_THAT(best.out, StartsWith("id,prediction,rare,usual\nr0,usual,"));
  for (int again = 0; again < 2; ++again) summary("sweep t.csv --keep id -o p.csv --overwrite");
  expect_failure("sweep t.csv --keep x -o p.csv --overwrite", {"p.csv"});
}

TEST_F(TableRuns, ALongHistoryIsWrittenOnceAndSurvivesAKill) {
  write_imbalanced();
  const std::string flags =
      quick + "--model 'linear(classes)' --batch-size 320 --checkpoint-every 10 --epochs ";
  const double few = summary(flags + "300").at("checkpoint_bytes");
  EXPECT_LT(summary(flags + "3000 --out whole").at("checkpoint_bytes"), 14 * few);
  EXPECT_FALSE(exists("whole/checkpoint.safetensors.history"));

  run(flags +
          "3000 --out killed --quiet >/dev/null & until [ -s killed/checkpoint.safetensors.history "
          "] || [ -e killed/model.safetensors ]; do sleep 0.01; done; sleep 0.05; kill -9 $!; "
          "wait; }",
      "{");
  EXPECT_GT(summary(flags + "3000 --out killed --resume").at("resumed_steps"), 0);
  EXPECT_EQ(folder.read("killed/metrics.csv"), folder.read("whole/metrics.csv"));
  EXPECT_EQ(folder.read("killed/checkpoint.safetensors"),
            folder.read("whole/checkpoint.safetensors"));
}

}  // namespace
}  // namespace reel::testing
