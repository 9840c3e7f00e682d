// Networks that choose moves: a policy over the legal ones, and the position's value.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "reel/chess/network.h"
#include "reel/train/evaluate.h"

namespace reel::chess {

/// A move's logit is 88 * from + to, seen from the mover's side. Past the 64 squares come a knight,
/// a bishop and a rook on each file of the last rank. The value's logit follows all of them.
inline constexpr int policy_targets = 64 + 8 * 3;
inline constexpr int policy_size = 64 * policy_targets;
int policy_index(Move move, Color mover);

/// A position, and the move that led there if that is known.
struct Situation {
  Position position;
  std::optional<Move> last_move = {};
};

/// What a network thinks of a situation.
struct Judgement {
  MoveList moves;
  /// For each of those; they add up to 1.
  std::vector<float> probabilities;
  /// The log-odds of the mover's expected share of the points.
  float value;
};
/// In one batch.
std::vector<Judgement> judge(const Network& network, std::span<const Situation> situations);

/// A lead of so many centipawns is taken for odds of e to 1.
inline constexpr double centipawns_per_logit = 350;

/// Row n is position n of the games, in Planes::mover. Its targets are
///   the move played   int64, a policy_index(), or -1 if there is none to learn
///   the legal moves   boolean [policy_size]
///   the value         float32 [1]: the mover's share of the points, by score or else result
///   its weight        float32 [1]: 0 if the game has neither
/// In training, a board without castling rights is mirrored half of the time.
class PlayedMoveDataset final : public Dataset {
 public:
  explicit PlayedMoveDataset(Games games) : games_(std::move(games)) {}

  std::int64_t size() const override { return games_.position_count(); }
  Batch empty_batch(std::int64_t count, Device device) const override;

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override;
  void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                      std::span<const RandomStream> streams) const override;

  Games games_;
};

/// The policy's cross-entropy over the legal moves, plus a multiple of the value's BCE.
Loss policy_value_loss();

/// On a PlayedMoveDataset, in evaluation mode.
///   test_loss      policy_value_loss
///   move_accuracy  the share of positions whose most probable legal move is the one played
///   value_loss     the mean squared error of the expected share of the points
Scores evaluate_play(const nn::Model& model, const Dataset& data, std::int64_t batch_size = 64);

}  // namespace reel::chess
