#include "reel/chess/policy.h"

#include <cmath>
#include <numeric>
#include <set>

#include <gtest/gtest.h>

#include "reel/chess/training.h"

#include "player.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel::chess {
namespace {

using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::FloatNear;

const Position promoting = Position::from_fen("r1r3k1/1P6/8/8/8/8/8/4K2R w K -");

Batch all_rows(const Dataset& data) {
  std::vector<std::int64_t> rows(data.size());
  std::iota(rows.begin(), rows.end(), 0);
  return data.batch(rows);
}

TEST(Policy, EveryLegalMoveHasItsOwnOutput) {
  const Games games = random_games(3, 0);
  for (std::int64_t n = 0; n <= games.position_count(); ++n) {
    const Position position =
        n == 0 ? Position::from_fen("r1r5/1P5k/8/8/8/8/8/4K3 w - -") : games.position(n - 1);
    std::set<int> outputs;
    for (const Move move : position.legal_moves())
      outputs.insert(policy_index(move, position.side_to_move()));
    ASSERT_EQ(std::ssize(outputs), position.legal_moves().size());
    ASSERT_LT(*outputs.rbegin(), policy_size);
  }
  EXPECT_EQ(policy_index(Move::between(12, 28), Color::white), 88 * 12 + 28);
  EXPECT_EQ(policy_index(Move::between(9, 2, Piece::bishop), Color::black),
            88 * 49 + 64 + 3 * 2 + 1);
}

TEST(Policy, BlackSeesWhatWhiteWouldOnTheTurnedBoard) {
  const std::array situations{
      Situation{Position::from_fen("r3k3/1P6/8/3pP3/8/2n5/8/4K2R w Kq d6"), Move::between(51, 35)},
      Situation{Position::from_fen("4k2r/8/2N5/8/3Pp3/8/1p6/R3K3 b Qk d3"), Move::between(11, 27)}};
  const std::vector<Judgement> judged = judge(tiny_player(), situations);
  EXPECT_FLOAT_EQ(judged[0].value, judged[1].value);
  std::vector<float> white = judged[0].probabilities;
  std::vector<float> black = judged[1].probabilities;
  std::ranges::sort(white);
  std::ranges::sort(black);
  EXPECT_THAT(white, ::testing::Pointwise(FloatNear(1e-6F), black));
  EXPECT_NEAR(std::reduce(white.begin(), white.end()), 1, 1e-5);
}

TEST(Policy, TheValueIsTheMoversByTheScoreOrElseTheResult) {
  const Game game = game_of("e4 e5 d4 d5");
  GameRecord record;
  for (int n = 0; n < 4; ++n) {
    record.positions.push_back(game.positions()[n].pack());
    record.plies.push_back(
        {game.moves()[n], n < 3 ? Ply::Result::white_wins : Ply::Result::unknown});
  }
  record.plies[2].score = -350;
  record.plies[2].is_random = 1;
  Games games;
  games.add(record);
  const Batch batch = all_rows(PlayedMoveDataset(games));
  EXPECT_THAT(batch.y.to_vector<std::int64_t>(),
              ElementsAre(88 * 12 + 28, 88 * 12 + 28, -1, 88 * 11 + 27));
  EXPECT_THAT(batch.more_y[1].to_vector(), ElementsAre(1, 0, FloatNear(0.26894F, 1e-5F), 0.5));
  EXPECT_THAT(batch.more_y[2].to_vector(), ElementsAre(1, 1, 1, 0));
}

TEST(Policy, ScoresAreThoseOfTheJudgements) {
  const Games games = random_positions(150, 2);
  const Network network = tiny_player();
  double hits = 0;
  double squares = 0;
  double loss = 0;
  ASSERT_EQ(games.ply(0).result, Ply::Result::draw);
  for (std::int64_t n = 0; n < 150; ++n) {
    const Judgement judged =
        judge(network, std::array{Situation{games.position(n), games.move_before(n)}})[0];
    const float played = judged.probabilities[std::ranges::find(judged.moves, games.ply(n).move) -
                                              judged.moves.begin()];
    const double share = 1 / (1 + std::exp(-judged.value));
    hits += played == std::ranges::max(judged.probabilities) ? 1 : 0;
    squares += (share - 0.5) * (share - 0.5);
    loss -= std::log(played) + 4 * 0.5 * std::log(share * (1 - share));
  }
  const Scores scores = evaluate_play(network.model, PlayedMoveDataset(games));
  EXPECT_NEAR(scores.at("move_accuracy"), hits / 150, 1e-9);
  EXPECT_NEAR(scores.at("value_loss"), squares / 150, 1e-6);
  EXPECT_NEAR(scores.at("test_loss"), loss / 150, 1e-4);
}

TEST(Policy, LearnsAnUnderPromotionAndAValueAndKeepsThemInItsFile) {
  const Move knight = promoting.parse_san("bxc8=N");
  Games games;
  for (int n = 0; n < 16; ++n) games.add({{promoting.pack()}, {{knight, Ply::Result::black_wins}}});
  Recipe recipe = recipe_for("conv(8, kernel=1) relu playhead", Planes::mover);
  recipe.optimizer.lr = 0.03;
  recipe.fit.epochs = 60;
  Network network = make_network(recipe.description, Planes::mover);
  train(network, recipe, {games, {}});

  const testing::TempFolder folder;
  save_network(folder / "model", network);
  const Judgement judged =
      judge(load_network(folder / "model"), std::array{Situation{promoting}})[0];
  EXPECT_GT(judged.probabilities[std::ranges::find(judged.moves, knight) - judged.moves.begin()],
            0.9);
  EXPECT_LT(judged.value, -2);
}

TEST(Policy, TheTwoTasksAreNotMixedUp) {
  EXPECT_THAT([] { recipe_for("chess-net", Planes::mover); }, fails_with("--task legal"));
  EXPECT_THAT([] { make_network("movehead", Planes::mover); }, fails_with("playhead"));
  EXPECT_THAT(
      [] { judge(make_network("movehead", Planes::full), std::array{Situation{promoting}}); },
      fails_with("--task play"));
  Games without_moves;
  without_moves.add({{promoting.pack()}});
  EXPECT_THAT([&] { expect_moves(without_moves); }, fails_with("version 1"));
}

}  // namespace
}  // namespace reel::chess
