#include <algorithm>
#include <cmath>

#include "data/mover_planes.h"
#include "rules/bitboard.h"

namespace reel::chess {
namespace {

// A position from a FEN has no last move, so the network must not rely on one.
constexpr double share_without_last_move = 0.05;

std::optional<double> points_for_white(const Ply& ply) {
  if (ply.score != Ply::no_score) return 1 / (1 + std::exp(-ply.score / centipawns_per_logit));
  if (ply.result == Ply::Result::unknown) return std::nullopt;
  if (ply.result == Ply::Result::draw) return 0.5;
  return ply.result == Ply::Result::white_wins ? 1 : 0;
}

void write_row(const Batch& batch, std::int64_t row, const Situation& situation, const Ply& ply,
               bool mirrored) {
  const Color mover = situation.position.side_to_move();
  const auto index_of = [&](Move move) {
    const int mirror = mirrored ? mirror_files : 0;
    return policy_index(Move::between(move.from ^ mirror, move.to ^ mirror, move.promotion), mover);
  };
  write_mover_planes(situation, mirrored, batch.x.data<float>() + row * batch.x.stride(0));
  batch.y.data<std::int64_t>()[row] =
      ply.has_move() && ply.is_random == 0 ? index_of(ply.move) : -1;
  bool* legal = batch.more_y[0].data<bool>() + row * policy_size;
  std::fill_n(legal, policy_size, false);
  for (const Move move : situation.position.legal_moves()) legal[index_of(move)] = true;
  const std::optional<double> white = points_for_white(ply);
  batch.more_y[1].data<float>()[row] =
      float(mover == Color::white ? white.value_or(0.5) : 1 - white.value_or(0.5));
  batch.more_y[2].data<float>()[row] = white ? 1 : 0;
}

}  // namespace

int policy_index(Move move, Color mover) {
  const Square from = move.from ^ turn_for(mover);
  if (move.promotion == Piece::none || move.promotion == Piece::queen) {
    return policy_targets * from + (move.to ^ turn_for(mover));
  }
  return policy_targets * from + 64 + 3 * file_of(move.to) + static_cast<int>(move.promotion) - 1;
}

Batch PlayedMoveDataset::empty_batch(std::int64_t count, Device device) const {
  return {.x = empty_inputs(count, Planes::mover, device),
          .y = Tensor::empty({count}, {DType::int64, device}),
          .more_y = {Tensor::empty({count, policy_size}, {DType::boolean, device}),
                     Tensor::empty({count, 1}, {.device = device}),
                     Tensor::empty({count, 1}, {.device = device})}};
}

void PlayedMoveDataset::fill(const Batch& batch, std::span<const std::int64_t> rows) const {
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    write_row(batch, i, {games_.position(rows[i]), games_.move_before(rows[i])},
              games_.ply(rows[i]), false);
  }
}

void PlayedMoveDataset::fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                                       std::span<const RandomStream> streams) const {
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    RandomSequence random(streams[i]);
    Situation situation{games_.position(rows[i]), games_.move_before(rows[i])};
    if (random.uniform() < share_without_last_move) situation.last_move.reset();
    const bool mirrored = situation.position.castling_rooks() == 0 && random.below(2) == 1;
    write_row(batch, i, situation, games_.ply(rows[i]), mirrored);
  }
}

}  // namespace reel::chess
