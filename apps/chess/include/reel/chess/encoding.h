#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "reel/chess/games.h"
#include "reel/data/dataset.h"

namespace reel::chess {

/// How a network sees a position; docs/reference/formats.md lists the planes.
enum class Planes : std::uint8_t {
  classic,  ///< the side to move, and each kind of piece as +1 for White and -1 for Black
  full,     ///< also each side's pieces apart, castling rights and en passant
  mover,    ///< for playing: from the mover's side, with attacked squares and the last move
};

/// The channels of an encoded position.
constexpr int plane_count(Planes planes) {
  constexpr int counts[] = {7, 21, 40};
  return counts[static_cast<int>(planes)];
}

/// float32 [N, planes, rank, file] on the CPU, stored channels last; of the first two kinds.
Tensor encode(std::span<const Position> positions, Planes planes);

/// Row n is position n of the games: x as encode() gives it, and y float32 [4096], which is 1 at
/// the Move::index() of each legal move and 0 elsewhere. Rows stay packed until a batch needs them.
class LegalMoveDataset final : public Dataset {
 public:
  LegalMoveDataset(Games games, Planes planes) : games_(std::move(games)), planes_(planes) {}

  const Games& games() const { return games_; }
  Planes planes() const { return planes_; }

  std::int64_t size() const override { return games_.position_count(); }
  Batch empty_batch(std::int64_t count, Device device) const override;
  bool in_memory() const override { return true; }
  /// Bitboards: under 1 KB a row, in place of 18 KB or more.
  std::unique_ptr<Dataset> packed() const override;
  void expand(const Batch& batch, const Batch& packed) const override;

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override;

  Games games_;
  Planes planes_;
};

}  // namespace reel::chess
