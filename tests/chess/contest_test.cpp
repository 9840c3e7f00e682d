#include "reel/chess/contest.h"

#include <cmath>

#include <gtest/gtest.h>

#include "reel/chess/pgn.h"
#include "reel/core/context.h"

#include "player.h"
#include "support/errors.h"
#include "support/mock_engine.h"

namespace reel::chess {
namespace {

using testing::fails_with;
using ::testing::HasSubstr;
using testing::mock_engine;
using testing::TempFolder;

TEST(Engine, GivesItsMoveAndItsLastExactScoreForWhite) {
  const TempFolder folder;
  Engine engine(
      {mock_engine(folder,
                   "echo 'info depth 1 score cp 5'; echo 'info depth 2 score mate 3 pv e7e5';"
                   "echo 'info score cp 9 lowerbound'; echo 'info multipv 2 score cp 1';"
                   "echo 'info string score cp 2'; echo; printf 'bestmove e7e5 ponder a2a3\\r\\n'"),
       {{"hash", "8"}}});
  EXPECT_EQ(engine.name(), "Mock \"1\"");
  const auto [move, score] = engine.think(game_of("e4"), {1});
  EXPECT_EQ(move.uci(), "e7e5");
  EXPECT_EQ(score, 3 - Ply::mate);
}

TEST(Engine, EachFailureIsNamed) {
  const TempFolder folder;
  const auto asking = [&](const std::string& on_go) {
    return [&, on_go] { Engine({mock_engine(folder, on_go), {}, 1}).think(Game(), {1}); };
  };
  EXPECT_THAT(asking("sleep 100"), fails_with("engine.sh", "hangs", "'go'"));
  EXPECT_THAT(asking("yes info 2>/dev/null"), fails_with("hangs"));
  EXPECT_THAT(asking("exit 3"), fails_with("engine.sh", "'go'"));
  EXPECT_THAT(asking("echo bestmove e2e5"), fails_with("illegal move 'e2e5'", "rnbqkbnr"));
  EXPECT_THAT(asking("echo bestmove"), fails_with("illegal move"));
  EXPECT_THAT(asking("cat /dev/zero 2>/dev/null"), fails_with("1 MiB"));
  EXPECT_THAT([] { Engine({"no-such-engine 2>/dev/null"}); }, fails_with("no-such-engine"));
  EXPECT_THAT([&] { Engine({mock_engine(folder, ":"), {{"Hash", "9"}}}); }, fails_with("1 to 8"));
  EXPECT_THAT([&] { Engine({mock_engine(folder, ":"), {{"Hush", "1"}}}); },
              fails_with("no option 'Hush'"));
}

TEST(Contest, GivesTheSameWholeGamesOnAnyThreads) {
  const auto with_threads = [](int threads) {
    const Context context({.threads = threads});
    Match match;
    contest(tiny_player(), {.games = 4, .limits = {2}}, match);
    return match;
  };
  const Match match = with_threads(1);
  ASSERT_EQ(match.games.size(), 4);
  EXPECT_EQ(match.pgn(), with_threads(3).pgn());
  EXPECT_EQ(match.games[1].color, Color::black);
  EXPECT_TRUE(std::ranges::equal(match.games[0].game.moves().first(4),
                                 match.games[1].game.moves().first(4)));
  for (const PlayedGame& played : match.games)
    EXPECT_TRUE(played.game.over() || played.game.claimable_draw());
  const TempFolder folder;
  EXPECT_EQ(read_pgn(folder.write("games.pgn", match.pgn())).games.position_count(),
            4 * match.mean_plies());
}

TEST(Contest, APersonMayMistypeAndResign) {
  std::istringstream input("e5\n\n1. e4\ng1f3\nResign\n");
  std::ostringstream output;
  Match match;
  contest(tiny_player(),
          {.games = 1,
           .limits = {2},
           .opponent = [&] { return human_opponent(input, output); },
           .opening_plies = 0,
           .starts = false},
          match);
  EXPECT_THAT(output.str(), HasSubstr("'e5' names no one legal move"));
  EXPECT_THAT(output.str(), HasSubstr("The network played "));
  EXPECT_THAT(match.pgn(), HasSubstr("2. Nf3"));
  EXPECT_THAT(match.pgn(), HasSubstr("{ White resigns } 0-1"));
  EXPECT_EQ(match.score(), 1);
}

TEST(Match, EloHasWilsonsInterval) {
  const Game mate = game_of("f3 e5 g4 Qh4");
  Match match;
  match.games.assign(75, {mate, Color::black});
  EXPECT_EQ(match.elo().difference, INFINITY);
  EXPECT_NEAR(match.elo().low, 516.2, 0.1);
  match.games.insert(match.games.end(), 25, {mate, Color::white});
  // 75 of 100 give 0.6570 to 0.8245.
  EXPECT_NEAR(match.elo().difference, 190.8, 0.1);
  EXPECT_NEAR(match.elo().low, 112.9, 0.1);
  EXPECT_NEAR(match.elo().high, 268.8, 0.1);
}

}  // namespace
}  // namespace reel::chess
