// On coin flips, no program may report more than chance.
#include <cmath>

#include <nlohmann/json.hpp>

#include "program.h"
#include "support/noise.h"

namespace reel::testing {
namespace {

using ::testing::HasSubstr;

class CoinFlips : public Program {
 protected:
  CoinFlips() : Program(REEL_TRAIN) {
    folder.write("once.csv", noise_table(noise_rows(500)));
    folder.write("thrice.csv", noise_table(noise_rows(500), 3));
  }

  // It learns its training rows by heart. Three deviations of the 100 test rows are 0.15.
  const std::string learner =
      " --model 'linear(256) relu linear(classes)' --lr 0.02 --epochs 150 --threads 1 --no-plots ";
  static constexpr double noise = 0.15;
};

TEST_F(CoinFlips, CopiesGiveNothingAway) {
  const std::string flags = "--data thrice.csv" + learner;
  EXPECT_NEAR(summary(flags).at("test_accuracy"), 0.5, noise);
  EXPECT_GT(summary(flags + "--data-version 1").at("test_accuracy"), 0.5 + noise);
}

TEST_F(CoinFlips, FineTuningIsTestedOnTheEarlierTestRows) {
  const Summary first = summary("--data once.csv --out first" + learner);
  const Summary again =
      summary("--data once.csv --init first/model.safetensors --seed 1 --lr 0 --steps 1");
  EXPECT_NEAR(again.at("test_loss"), first.at("test_loss"), 1e-5);

  // A model that records no rows has the seed beside it.
  const Summary old = summary("--data once.csv --out old --data-version 1 --seed 5" + learner);
  EXPECT_NEAR(
      summary("--data once.csv --init old/model.safetensors --lr 0 --steps 1").at("test_loss"),
      old.at("test_loss"), 1e-5);
}

TEST_F(CoinFlips, ValidationRowsExistWhenSomethingChooses) {
  const std::string flags = "--data once.csv --epochs 1 --no-plots ";
  const auto rows = [&](const std::string& more) {
    return summary(flags + more).at("samples_seen");
  };
  EXPECT_EQ(rows(""), 400);
  EXPECT_EQ(rows("--patience 3"), 325);
  EXPECT_EQ(rows("--schedule plateau"), 325);
  EXPECT_EQ(rows("--patience 3 --monitor train_loss"), 400);
  EXPECT_EQ(rows("--patience 3 --test-ratio 0"), 500);
  EXPECT_EQ(rows("--patience 3 --validation-ratio 0"), 400);
  EXPECT_EQ(rows("--patience 3 --validation-data thrice.csv"), 400);
  EXPECT_THAT(run(flags + "--patience 3 --monitor test_accuracy").err,
              HasSubstr("watches validation_accuracy"));
  expect_failure(flags + "--quiet --patience 3 --monitor test_loss --test-ratio 0",
                 {"needs validation rows"});

  const Summary scores = summary(flags + "--validation-ratio 0.1");
  for (const std::string name : {"loss", "accuracy", "balanced_accuracy", "f1", "auc"}) {
    EXPECT_GT(scores.at("test_" + name), 0);
    EXPECT_GT(scores.at("validation_" + name), 0);
  }
  EXPECT_NEAR(scores.at("baseline_accuracy"), 0.5, 0.05);
}

TEST_F(CoinFlips, WorkOfVersionOneGoesOnUnderItsRules) {
  const std::string flags = "--data thrice.csv --epochs 3 --patience 5 --no-plots ";
  summary(flags + "--data-version 1 --out whole");
  summary(flags + "--data-version 1 --out parts --stop-after 1");
  EXPECT_TRUE(std::isnan(summary(flags + "--out parts --resume").at("validation_loss")));
  EXPECT_EQ(folder.read("parts/model.safetensors"), folder.read("whole/model.safetensors"));

  program = REEL_BAG;
  summary(flags + "--data-version 1 --out three -n 3");
  summary(flags + "--data-version 1 --out more -n 1");
  EXPECT_EQ(summary(flags + "--out more -n 3 --resume").at("resumed_members"), 1);
  EXPECT_EQ(folder.read("more/ensemble.safetensors"), folder.read("three/ensemble.safetensors"));
}

TEST_F(CoinFlips, ASweepChoosesOnValidationRows) {
  program = REEL_SWEEP;
  for (const std::string command : {REEL_TRAIN, REEL_BAG}) {
    const Result result =
        run("--json --grid lr=0.01,0.1 --repeats 2 --maximize test_accuracy --no-plots -- " +
            command + " --data once.csv --epochs 2 --no-plots");
    const nlohmann::json best = nlohmann::json::parse(result.out).at("best");
    EXPECT_NEAR(best.at("validation_accuracy").get<double>(), 0.5, 2 * noise) << command;
    EXPECT_NEAR(best.at("test_accuracy").get<double>(), 0.5, noise) << command;
  }
}

}  // namespace
}  // namespace reel::testing
