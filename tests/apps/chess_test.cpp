// What reel-chess's commands do.
#include <algorithm>
#include <cmath>

#include "program.h"

namespace reel::testing {
namespace {

using ::testing::HasSubstr;

TEST_F(ReelChess, PerftCountsNodes) {
  EXPECT_EQ(summary("perft startpos 3").at("nodes"), 8902);
  EXPECT_EQ(summary("perft '8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -' 3").at("nodes"), 2812);
  EXPECT_FALSE(exists("runs"));
  expect_failure("perft '8/8/8/8/8/8/8/4K3 w - -' 1", {"FEN", "king"});
  expect_failure("perft startpos -1", {"DEPTH", "-1"});
  expect_failure("perft startpos", {"DEPTH", "required"});
}

TEST_F(ReelChess, GenerateReadsPgnAndReportsSkippedGames) {
  folder.write("a.pgn", "1. e4 e5 2. Nf3 *\n\n1. e4 e5\n2. Ke3 *\n");
  folder.write("b.pgn", "1. d4 d5 *\n");
  const Summary result = summary("generate --pgn a.pgn b.pgn -o real.games");
  EXPECT_EQ(result, (Summary{{"games", 2}, {"skipped_games", 1}, {"positions", 5}}));
  EXPECT_THAT(folder.read("stderr"), HasSubstr("a.pgn:4"));

  expect_failure("generate --games 1 -o real.games", {"real.games", "--overwrite"});
  expect_failure("generate --games 1 --pgn a.pgn -o new", {"--games", "--pgn"});
  expect_failure("generate --pgn a.pgn -o ./a.pgn --overwrite", {"a.pgn", "input"});
  expect_failure("generate -o new", {"--games or --pgn"});
  expect_failure("generate --pgn absent.pgn -o new", {"absent.pgn"});
  EXPECT_FALSE(exists("new"));
}

TEST_F(ReelChess, TrainsOnEveryPositionOfAFile) {
  const double positions = summary("generate --games 2 -o random.games").at("positions");
  const Summary result = summary(
      "train --model movehead --data random.games --test-ratio 0 --epochs 2 --batch-size 100 "
      "--games 0 --no-plots");
  EXPECT_EQ(result.at("samples_seen"), 2 * positions);
  EXPECT_EQ(result.at("steps"), 2 * std::ceil(positions / 100));
  EXPECT_TRUE(std::isnan(result.at("test_loss")));

  folder.write("cut.games", folder.read("random.games").substr(0, 1000));
  expect_failure("train --data cut.games", {"cut.games"});
}

TEST_F(ReelChess, ASmallNetworkLearnsPlaysAndShows) {
  const Summary trained = summary(
      "train --model '2*[conv(24, padding=1) batchnorm relu] movehead' --loss bce+cross-entropy "
      "--positions 20000 --test-ratio 0.05 --batch-size 32 --lr 0.02 --schedule linear --out run");
  EXPECT_LT(trained.at("test_loss"), 0.01);  // a constant prediction scores 0.034
  EXPECT_GT(trained.at("legal_top_move"), 0.85);
  EXPECT_GT(trained.at("precision"), 0.7);
  EXPECT_GT(trained.at("recall"), 0.5);
  EXPECT_GT(trained.at("mean_plies"), 4);
  for (const char* name : {"run/loss.png", "run/game_lengths.png", "run/board.png"}) {
    EXPECT_TRUE(is_picture(name)) << name;
  }

  const Summary played = summary("play run/model.safetensors --threads 1 --no-plots --out match");
  EXPECT_EQ(played.at("mean_plies"), trained.at("mean_plies"));
  EXPECT_EQ(played.at("wins") + played.at("draws") + played.at("losses") + played.at("forfeits"),
            100);
  EXPECT_EQ(folder.read("match/games.pgn"), folder.read("run/games.pgn"));
  EXPECT_EQ(summary("generate --pgn match/games.pgn -o played.games").at("skipped_games"), 0);

  const Summary shown = summary("show run --fen '4k3/8/8/8/8/8/8/N3K3 w - -' --out shown");
  EXPECT_EQ(shown.size(), 4096);
  EXPECT_GT(shown.at("probabilities.10"), 0.5);  // a1c2
  EXPECT_LT(shown.at("probabilities.9"), 0.5);   // a1b2
  EXPECT_TRUE(is_picture("shown/board.png"));
}

TEST_F(ReelChess, ThreadsDoNotChangeABit) {
  for (const std::string threads : {"1", "2", "3"}) {
    std::string arguments = "train --positions 1500 --steps 4 --games 6 --device cpu --no-plots";
    summary(arguments.append(" --threads ").append(threads).append(" --out ").append(threads));
  }
  for (const std::string name : {"/model.safetensors", "/metrics.csv", "/games.pgn"}) {
    EXPECT_NE(folder.read("1" + name), "");
    EXPECT_TRUE(folder.read("1" + name) == folder.read("2" + name)) << name;
    EXPECT_TRUE(folder.read("1" + name) == folder.read("3" + name)) << name;
  }
}

TEST_F(ReelChess, FakeDataOnlyTimes) {
  const Summary result =
      summary("train --model movehead --data fake --steps 10 --no-plots --out run");
  EXPECT_EQ(result.at("samples_seen"), 640);
  EXPECT_EQ(result.at("parameters"), (2 * 64 + 1) * (21 + 1));
  EXPECT_GT(result.at("step_ms"), 0);
  EXPECT_TRUE(std::isnan(result.at("mean_plies")));
  EXPECT_FALSE(exists("run/games.pgn"));
  EXPECT_FALSE(exists("run/loss.png"));
}

TEST_F(ReelChess, ANamedModelIsTakenFromInitOrTheCheckpoint) {
  const std::string train = "train --positions 1500 --steps 2 --games 0 --no-plots --device cpu ";
  const double parameters = summary(train + "--model chess-net --out old").at("parameters");
  EXPECT_EQ(summary(train + "--resume --out old").at("parameters"), parameters);
  EXPECT_EQ(summary(train + "--init old/model.safetensors --out next").at("parameters"),
            parameters);
  EXPECT_THAT(folder.read("next/config.toml"), HasSubstr("pick = \"all\""));
  EXPECT_EQ(run(train + "--out swept", "REEL_DATA_VERSION=1").status, 0);
  EXPECT_THAT(folder.read("swept/config.toml"), HasSubstr("model = \"chess-net\""));
  EXPECT_LT(summary(train + "--out new").at("parameters"), parameters);
  EXPECT_THAT(folder.read("new/config.toml"), HasSubstr("pick = \"rare\""));
}

TEST_F(ReelChess, InitStartsFromEarlierWeights) {
  const std::string train = "train --model movehead --data fake --steps 2 --no-plots ";
  summary(train + "--out first");
  summary(train + "--out second --init first/model.safetensors --lr 0 --seed 5");
  EXPECT_TRUE(folder.read("first/model.safetensors") == folder.read("second/model.safetensors"));
  expect_failure(train + "--planes 7 --init first/model.safetensors",
                 {"first/model", "0.from.weight"});

  folder.write("cut", folder.read("first/model.safetensors").substr(0, 500));
  expect_failure("play cut", {"cut"});
  expect_failure("show absent", {"absent"});
}

TEST_F(ReelChess, TheMemoryLimitIsCheckedBeforeTraining) {
  const auto peak = static_cast<long>(summary(tiny + "--no-plots").at("peak_bytes"));
  summary(tiny + "--no-plots --memory-limit " + std::to_string(peak));
  expect_failure(tiny + "--out run --memory-limit " + std::to_string(peak - 1),
                 {"needs", std::to_string(peak)});
  expect_failure("train --model chess-mlp --data fake --batch-size 900000000 --device cpu",
                 {"needs", "TiB"});
  EXPECT_FALSE(exists("run"));
}

TEST_F(ReelChess, DivergenceNamesItsStep) {
  expect_failure(
      "train --model 'flatten linear(8) linear(classes)' --data fake --optimizer sgd --lr 1e30 "
      "--out run",
      {"diverged", "step 2"});
  EXPECT_FALSE(exists("run/model.safetensors"));
}

TEST_F(ReelChess, AMissingOrFailingGnuplotCostsOnlyThePictures) {
  const auto expect_one_warning = [&](const std::string& out, const std::string& reason) {
    const Result result = run(tiny + "--quiet --out " + out, "PATH=\"$PWD\"");
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr(reason));
    EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
    EXPECT_TRUE(exists(out + "/games.pgn"));
    EXPECT_FALSE(exists(out + "/loss.png"));
  };
  expect_one_warning("missing", "gnuplot is not installed");
  std::filesystem::permissions(folder.write("gnuplot", "#!/bin/sh\necho no fonts >&2\nexit 1\n"),
                               std::filesystem::perms::owner_all);
  expect_one_warning("failing", "no fonts");
}

}  // namespace
}  // namespace reel::testing
