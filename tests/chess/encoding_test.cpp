#include "reel/chess/encoding.h"

#include <map>
#include <numeric>
#include <set>

#include <gtest/gtest.h>

namespace reel::chess {
namespace {

using Marks = std::map<std::string, float>;

// The squares of a plane that are not zero.
Marks marks(const Tensor& inputs, int plane) {
  const std::vector<float> values = inputs.select(0, 0).select(0, plane).to_vector();
  Marks result;
  for (Square square = 0; square < 64; ++square) {
    if (values[square] != 0) result[square_name(square)] = values[square];
  }
  return result;
}

Tensor encode_fen(const char* fen, Planes planes) {
  return encode(std::array{Position::from_fen(fen)}, planes);
}

constexpr const char* black_to_move = "r3k3/1b6/n7/8/3pP3/6Q1/8/4K2R b Kq e3";

TEST(Encode, ClassicPlanesAreSignedAndNeverFlipped) {
  const Tensor x = encode_fen(black_to_move, Planes::classic);
  EXPECT_EQ(x.shape(), (Shape{1, 7, 8, 8}));
  EXPECT_EQ(x.strides(), (Strides{448, 1, 56, 7}));
  EXPECT_EQ(x.select(1, 0).to_vector(), std::vector<float>(64, -1));
  const Marks pieces[] = {{{"d4", -1}, {"e4", 1}}, {{"a6", -1}}, {{"b7", -1}},
                          {{"a8", -1}, {"h1", 1}}, {{"g3", 1}},  {{"e8", -1}, {"e1", 1}}};
  for (int piece = 0; piece < 6; ++piece) EXPECT_EQ(marks(x, 1 + piece), pieces[piece]);

  const Tensor start = encode(std::array{Position::start()}, Planes::classic);
  EXPECT_EQ(start.select(1, 0).to_vector(), std::vector<float>(64, 1));
}

TEST(Encode, FullPlanesAddWhatLegalityNeeds) {
  const Tensor x = encode_fen(black_to_move, Planes::full);
  EXPECT_EQ(x.shape(), (Shape{1, 21, 8, 8}));
  EXPECT_EQ(x.slice(1, 0, 7).to_vector(), encode_fen(black_to_move, Planes::classic).to_vector());
  const Marks added[] = {{{"d4", 1}},
                         {{"a6", 1}},
                         {{"b7", 1}},
                         {{"a8", 1}},
                         {},
                         {{"e8", 1}},  // Black's
                         {{"e4", 1}},
                         {},
                         {},
                         {{"h1", 1}},
                         {{"g3", 1}},
                         {{"e1", 1}},  // White's
                         {{"a8", 1}, {"h1", 1}},
                         {{"e3", 1}}};
  for (int plane = 7; plane < 21; ++plane) EXPECT_EQ(marks(x, plane), added[plane - 7]) << plane;
  EXPECT_EQ(marks(encode_fen("8/8/8/8/k2pP2R/8/8/4K3 b - e3", Planes::full), 20), Marks());
}

std::set<int> marked_moves(const Tensor& target) {
  const std::vector<float> values = target.to_vector();
  std::set<int> indices;
  for (int index = 0; index < move_indices; ++index) {
    if (values[index] == 0) continue;
    EXPECT_EQ(values[index], 1);
    indices.insert(index);
  }
  return indices;
}

TEST(LegalMoveDataset, PromotionsShareOneTarget) {
  Games games;
  games.add({{Position::from_fen("8/P7/8/8/8/8/5k2/7K w - -").pack()}});
  const auto [x, y] =
      LegalMoveDataset(games, Planes::classic).batch(std::array<std::int64_t, 1>{0});
  EXPECT_EQ(y.shape(), (Shape{1, 4096}));
  EXPECT_EQ(marked_moves(y), (std::set{64 * 7 + 15, 64 * 48 + 56}));
}

TEST(LegalMoveDataset, EachRowIsItsOwnPositionWithExactlyItsLegalMoves) {
  const LegalMoveDataset dataset(random_positions(500, 2), Planes::full);
  std::vector<std::int64_t> rows(dataset.size());
  std::iota(rows.begin(), rows.end(), 0);
  dataset.batch(rows);  // leaves other values in the memory that the next batch gets
  std::ranges::reverse(rows);
  const auto [x, y] = dataset.batch(rows);
  for (std::int64_t i = 0; i < dataset.size(); ++i) {
    const Position position = dataset.games().position(rows[i]);
    std::set<int> legal;
    for (const Move move : position.legal_moves()) legal.insert(move.index());
    ASSERT_EQ(marked_moves(y.select(0, i)), legal) << position.fen();
    ASSERT_EQ(x.select(0, i).to_vector(), encode(std::array{position}, Planes::full).to_vector());
  }
  EXPECT_EQ(dataset.empty_batch(500, Device::cpu().dry_run()).x.strides(), x.strides());
}

}  // namespace
}  // namespace reel::chess
