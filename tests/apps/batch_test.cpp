#include <cmath>

#include <fmt/format.h>

#include "program.h"

namespace reel::testing {
namespace {

using ::testing::HasSubstr;

class ReelBatch : public Program {
 protected:
  ReelBatch() : Program(REEL_BATCH) {
    std::string table = "a,b,kind\n";
    for (int row = 0; row < 100; ++row) {
      table += fmt::format("{},{},{}\n", row % 7, row * 0.5, row % 2 == 0 ? "even" : "odd");
    }
    folder.write("table.csv", table);
  }

  /// Holds a search with these flags to `trainer`'s runs with the same.
  void expect_exact(const std::string& flags, const std::string& trainer,
                    const std::string& command = "") {
    program = REEL_BATCH;
    const std::string common = flags + " --device cpu --no-plots --steps 3";
    const Summary found = summary(common + " --largest-only");
    EXPECT_EQ(found.at("tries"), 1);
    EXPECT_TRUE(std::isnan(found.at("fastest")));
    EXPECT_EQ(summary(common + " --largest-only --method probe").at("largest"),
              found.at("largest"));

    program = trainer;
    const Summary trained = summary(command + common + " --batch-size largest");
    EXPECT_EQ(trained.at("batch_size"), found.at("largest"));
    EXPECT_EQ(trained.at("peak_bytes"), found.at("peak_bytes"));
    expect_failure(fmt::format("{}{} --batch-size {}", command, common, found.at("largest") + 1),
                   {fmt::format("--batch-size {} would fit", found.at("largest"))});
  }
};

TEST_F(ReelBatch, AgreesWithTraining) {
  expect_exact("--model digits-mlp --data fake --memory-limit 1MiB", REEL_TRAIN);
  expect_exact("--data table.csv --memory-limit 1500KiB", REEL_TRAIN);
  program = REEL_CHESS;
  summary("generate --games 4 -o some.games");
  expect_exact(
      "--model 'conv(4, padding=1) movehead' --data some.games --games 2 --memory-limit 4MiB",
      REEL_CHESS, "train ");
}

TEST_F(ReelBatch, TimesALadderAndDrawsIt) {
  const Result result =
      run("--data table.csv --test-ratio 0 --time-limit 0.1s --device cpu --out search --json");
  EXPECT_THAT(result.out, HasSubstr(R"("largest":100,"limited_by":"data")"));
  EXPECT_THAT(result.err, ::testing::AllOf(HasSubstr("dry run"), HasSubstr("samples/s")));
  EXPECT_THAT(folder.read("search/tries.csv"), HasSubstr("\ntiming,8,1,"));
  EXPECT_TRUE(is_picture("search/batch_size.png"));
  EXPECT_THAT(run("--config search/config.toml --max 30 --largest-only --out max --json").out,
              HasSubstr(R"("largest":30,"limited_by":"max")"));
  EXPECT_TRUE(is_picture("max/batch_size.png"));
}

TEST_F(ReelBatch, SaysWhatABatchOfOneNeeds) {
  expect_failure("--model chess-mlp --data fake --memory-limit 1MiB --device cpu",
                 {"a batch of 1 needs 71.", "1.0 MiB"});
}

TEST_F(ReelBatch, AnAutomaticSizeIsStoredAndKeptAndGivesTheSameBits) {
  program = REEL_TRAIN;
  const std::string flags = "--data table.csv --epochs 4 --device cpu --no-plots ";
  const double limit = summary(flags + "--batch-size 30").at("peak_bytes");
  const double size =
      summary(fmt::format("{}--batch-size auto --memory-limit {} --stop-after 2 --out auto", flags,
                          limit))
          .at("batch_size");
  EXPECT_THAT(folder.read("auto/config.toml"), HasSubstr(fmt::format("batch-size = {}\n", size)));
  // A new search would now find all 80 rows.
  EXPECT_EQ(summary(flags + "--batch-size largest --resume --out auto").at("batch_size"), size);
  EXPECT_LT(size, 80);
  summary(fmt::format("{} --batch-size {} --out direct", flags, size));
  EXPECT_EQ(folder.read("auto/model.safetensors"), folder.read("direct/model.safetensors"));
  expect_failure(flags + "--batch-size fast", {"got 'fast'", "auto or largest"});
}

}  // namespace
}  // namespace reel::testing
