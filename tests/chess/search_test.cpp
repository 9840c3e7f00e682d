#include "reel/chess/search.h"

#include <gtest/gtest.h>

#include "reel/core/context.h"

#include "player.h"
#include "support/errors.h"

namespace reel::chess {
namespace {

using testing::fails_with;

SearchResult search_from(const char* fen, std::int64_t nodes, const std::string& moves = "") {
  return search(tiny_player(), game_of(moves, Position::from_fen(fen)), {nodes});
}

TEST(Search, ProvesMatesForBothSides) {
  const SearchResult at_once = search_from("6k1/5ppp/8/8/8/8/8/R3K3 w - -", 1);
  EXPECT_EQ(at_once.line[0].uci(), "a1a8");
  EXPECT_EQ(at_once.mate, 1);
  EXPECT_EQ(search_from("6br/5Ppk/6pp/8/8/8/8/K7 w - -", 1).line[0].uci(), "f7f8n");

  const char* ladder = "7k/8/8/8/8/8/R7/1R2K3 w - -";
  EXPECT_EQ(search_from(ladder, 5000).mate, 2);
  EXPECT_EQ(search_from(ladder, 5000, "Ra7").mate, -1);
}

TEST(Search, AvoidsBeingMated) {
  const char* fen = "r5k1/8/8/8/8/8/5PPP/7K w - -";
  Game game(Position::from_fen(fen));
  game.play(search_from(fen, 200).line[0]);
  EXPECT_NE(search(tiny_player(), game, {1}).mate, 1);
}

TEST(Search, TakesARepetitionForADraw) {
  const Game game = game_of("Nf3 Nf6 Ng1");
  const SearchResult result =
      search(tiny_player(), game, {50}, {{game.position().parse_san("Ng8")}});
  EXPECT_EQ(result.line.size(), 1);
  EXPECT_EQ(result.centipawns, 0);
}

TEST(Search, KeepsToItsNodesAndGivesTheSameOnAnyThreads) {
  const auto with_threads = [](int threads) {
    const Context context({.threads = threads});
    return search(tiny_player(), game_of("e4 e5"), {300});
  };
  const SearchResult result = with_threads(1);
  EXPECT_EQ(result.nodes, 300);
  EXPECT_EQ(result.line, with_threads(3).line);
  Game game = game_of("e4 e5");
  for (const Move move : result.line) game.play(move);
  EXPECT_GT(game.plies(), 3);
}

TEST(Search, EndsWhenItIsToldOrHasNoTime) {
  const SearchOptions stop{
      .should_stop = [](const SearchResult& so_far) { return so_far.nodes > 40; }};
  EXPECT_LE(search(tiny_player(), Game(), {}, stop).nodes, 40 + 16);
  EXPECT_EQ(search(tiny_player(), Game(), {.seconds = 0}).nodes, 1);
  EXPECT_THAT([] { search(tiny_player(), game_of("f3 e5 g4 Qh4"), {1}); },
              fails_with("no legal move"));
}

}  // namespace
}  // namespace reel::chess
