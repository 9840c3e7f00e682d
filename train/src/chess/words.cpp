// The layers that know about the board, as words for descriptions.
#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/kernels/elementwise.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/layers.h"
#include "reel/train/chess/network.h"

namespace reel::chess {
namespace {

std::int64_t board_channels(const nn::Word& word) {
  const Shape& input = word.input();
  if (input.size() != 3 || input[1] != 8 || input[2] != 8) {
    fail("expected a board of shape [C, 8, 8], got {}", to_string(input));
  }
  return input[0];
}

// Tells every square at once of what holds anywhere on the board, such as a check.
struct BoardMax {
  nn::Linear mix;

  BoardMax(const nn::Scope& scope, std::int64_t channels) : mix(scope, channels, channels) {}

  Var operator()(const Var& x) const {
    const Var mixed = mix(flatten(max_pool2d(x, 8)));
    return x + reshape(mixed, {x.size(0), x.size(1), 1, 1});
  }
};

// A kind of move is a displacement: 1 to 7 squares along one of 8 lines, or one of 8 jumps.
constexpr int move_kinds = 64;

struct Step {
  int files, ranks;
};

std::vector<Step> displacements() {
  constexpr std::array<Step, 8> lines{
      {{0, 1}, {1, 1}, {1, 0}, {1, -1}, {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}}};
  std::vector<Step> all;
  for (const auto [files, ranks] : lines) {
    for (int length = 1; length <= 7; ++length) all.push_back({length * files, length * ranks});
  }
  all.insert(all.end(), {{1, 2}, {2, 1}, {2, -1}, {1, -2}, {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}});
  return all;
}

// For each score, numbered move_kinds * from + kind, its Move::index(); -1 if it leaves the board.
std::vector<std::int32_t> move_of_each_score() {
  const std::vector<Step> steps = displacements();
  std::vector<std::int32_t> moves;
  for (Square from = 0; from < 64; ++from) {
    for (const auto [files, ranks] : steps) {
      const int file = from % 8 + files;
      const int rank = from / 8 + ranks;
      const bool on_board = file >= 0 && file < 8 && rank >= 0 && rank < 8;
      moves.push_back(on_board ? Move::between(from, 8 * rank + file).index() : -1);
    }
  }
  return moves;
}

std::vector<std::int32_t> score_of_each_move() {
  const std::vector<std::int32_t> moves = move_of_each_score();
  std::vector<std::int32_t> scores(move_indices, -1);
  for (int score = 0; score < std::ssize(moves); ++score) {
    if (moves[score] >= 0) scores[moves[score]] = score;
  }
  return scores;
}

Tensor gather_columns(const Tensor& in, const Tensor& index, double fill) {
  Tensor out = Tensor::empty({in.size(0), index.size(0)}, in.options());
  kernels::launch(in.device(), kernels::GatherColumns{out, contiguous(in), index, fill});
  return out;
}

struct MoveHead {
  // About 22 of the 1,792 moves that stay on the board are legal.
  static constexpr double log_odds_of_legal = -4.4;
  // For the moves that no piece can make.
  static constexpr double log_odds_of_impossible = -30;

  Parameter weight, bias;
  nn::Buffer score_of_move, move_of_score;

  MoveHead(const nn::Scope& scope, std::int64_t channels)
      : weight(scope.parameter("weight", {move_kinds, channels, 1, 1}, nn::init::fan_in(channels))),
        bias(scope.parameter("bias", {move_kinds}, nn::init::constant(log_odds_of_legal))),
        score_of_move(scope.constant(Tensor::from(score_of_each_move()))),
        move_of_score(scope.constant(Tensor::from(move_of_each_score()))) {}

  Var operator()(const Var& x) const {
    // Channels lie last in memory, so this order of the scores costs no copy.
    const Var scores = flatten(permute(conv2d(x, weight, bias), {0, 2, 3, 1}));
    return record(
        "movehead", gather_columns(scores.value(), score_of_move.value(), log_odds_of_impossible),
        {scores}, [index = move_of_score.value()](const Tensor& dy, std::span<const Gradient> in) {
          in[0].add(gather_columns(dy, index, 0));
        });
  }
};

}  // namespace

nn::Vocabulary words() {
  nn::Vocabulary all = nn::standard_words();
  all["boardmax"] = [](nn::Word& word) { return BoardMax(word.scope(), board_channels(word)); };
  all["movehead"] = [](nn::Word& word) { return MoveHead(word.scope(), board_channels(word)); };
  return all;
}

}  // namespace reel::chess
