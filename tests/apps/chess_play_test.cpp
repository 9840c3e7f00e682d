// reel-chess with a network that plays. Its own `uci` is the engine, or a mock that fails.
#include <cmath>

#include "program.h"
#include "support/mock_engine.h"

namespace reel::testing {
namespace {

using ::testing::HasSubstr;

class ReelChessPlayer : public ReelChess {
 protected:
  ReelChessPlayer() {
    summary("generate --games 6 -o random.games");
    trained = summary(
        "train --task play --model 'conv(4, kernel=1) playhead' --data random.games --steps 4 "
        "--games 2 --device cpu --out run");
  }

  /// Plays as the network does in its first `games`, and then runs `fault`.
  std::string failing_after(int games, const std::string& fault) const {
    return mock_engine(folder, "if [ $game -gt " + std::to_string(games) + " ]; then " + fault +
                                   R"(; else printf '%s\ngo nodes 1\n' "$position" | )" + engine +
                                   "; fi");
  }

  Summary trained;
  const std::string engine = program + " uci run --threads 1 --device cpu --quiet";
};

TEST_F(ReelChessPlayer, TrainsShowsAndPlays) {
  EXPECT_GT(trained.at("move_accuracy"), 0);
  EXPECT_LT(trained.at("value_loss"), 0.5);
  EXPECT_TRUE(is_picture("run/board.png"));
  EXPECT_THAT(run("show run --no-plots").out, HasSubstr("White to move"));

  const Summary played = summary(
      "play run --games 4 --nodes 2 --move-time 0.001s --out match --opponent '" + engine + "'");
  EXPECT_EQ(played.at("score"), (played.at("wins") + played.at("draws") / 2) / 4);
  EXPECT_EQ(played.at("wins") + played.at("draws") + played.at("losses"), 4);
  EXPECT_TRUE(played.contains("elo_difference"));
  EXPECT_THAT(folder.read("match/games.pgn"), HasSubstr("[Black \"reel\"]"));

  folder.write("moves", "e4\nresign\n");
  EXPECT_EQ(
      summary("play run --opponent human --nodes 2 --no-plots --out human < moves").at("wins"), 1);
  expect_failure("train --task play", {"--data"});
  expect_failure("play run --elo 1500", {"--opponent"});
}

TEST_F(ReelChessPlayer, UciWritesNothingButTheProtocol) {
  folder.write("commands", "isready\nquit\n");
  const Result result = run("uci run < commands");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, "readyok\n");
  EXPECT_FALSE(exists("runs"));
}

TEST_F(ReelChessPlayer, AnEnginesGamesAreTheSameOnAnyThreads) {
  const std::string generate = "generate --games 3 --nodes 2 --engine '" + engine + "' ";
  EXPECT_EQ(summary(generate + "--threads 1 -o one").at("games"), 3);
  summary(generate + "--threads 3 -o three");
  EXPECT_TRUE(folder.read("one") == folder.read("three"));
}

TEST_F(ReelChessPlayer, TheGamesSoFarOutliveAFailingEngine) {
  const std::string dies = '"' + failing_after(1, "exit 3") + "\" --threads 1 --quiet ";
  expect_failure("generate --games 3 -o some.games --engine " + dies,
                 {"engine.sh", "1 games so far", "some.games"});
  summary("generate --games 5 -o earlier.games");
  const std::string earlier = folder.read("earlier.games");
  expect_failure("generate --games 3 -o earlier.games --overwrite --engine " + dies, {"engine.sh"});
  EXPECT_TRUE(folder.read("earlier.games") == earlier);
  EXPECT_GT(summary("train --model movehead --data some.games --test-ratio 0 --games 0 --no-plots")
                .at("samples_seen"),
            0);

  const std::string cheats =
      '"' + failing_after(1, "echo bestmove a1a1") + "\" --threads 1 --quiet ";
  expect_failure("play run --nodes 2 --out match --opponent " + cheats,
                 {"illegal move 'a1a1'", "games.pgn"});
  EXPECT_THAT(folder.read("match/games.pgn"), HasSubstr("[Black \"Mock \\\"1\\\"\"]"));
  EXPECT_TRUE(is_picture("match/game_lengths.png"));
}

}  // namespace
}  // namespace reel::testing
