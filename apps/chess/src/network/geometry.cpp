#include "network/geometry.h"

#include <array>
#include <vector>

#include "reel/chess/move.h"

namespace reel::chess {
namespace {

struct Offset {
  int files, ranks;
};

// Each is followed, line_kinds later, by its opposite.
constexpr std::array<Offset, 8> directions{
    {{0, 1}, {1, 1}, {1, 0}, {1, -1}, {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}}};
constexpr std::array<Offset, 8> jumps{
    {{1, 2}, {2, 1}, {2, -1}, {1, -2}, {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}}};
constexpr int longest_slide = 7;

// A displacement that stays on the board.
struct Path {
  Square from, to;
  int kind;
  int line;  // -1 for a jump

  int move() const { return Move::between(from, to).index(); }
};

std::vector<Path> all_paths() {
  std::vector<Path> paths;
  for (Square from = 0; from < 64; ++from) {
    int kind = 0;
    const auto add = [&](Offset step, int length, int line) {
      const int file = from % 8 + length * step.files;
      const int rank = from / 8 + length * step.ranks;
      if (file >= 0 && file < 8 && rank >= 0 && rank < 8) {
        paths.push_back({from, 8 * rank + file, kind, line});
      }
      ++kind;
    };
    for (int direction = 0; direction < std::ssize(directions); ++direction) {
      for (int length = 1; length <= longest_slide; ++length) {
        add(directions[direction], length, direction % line_kinds);
      }
    }
    for (const Offset jump : jumps) add(jump, 1, -1);
  }
  return paths;
}

}  // namespace

MoveTables move_tables(MoveEnd end) {
  std::vector<std::int32_t> score_of_move(move_indices, -1);
  std::vector<std::int32_t> move_of_score(64 * move_kinds, -1);
  for (const Path& path : all_paths()) {
    const int score = move_kinds * (end == MoveEnd::from ? path.from : path.to) + path.kind;
    score_of_move[path.move()] = score;
    move_of_score[score] = path.move();
  }
  return {Tensor::from(score_of_move), Tensor::from(move_of_score)};
}

Tensor between_matrix() {
  std::vector<float> between(64 * move_indices);
  for (const Path& path : all_paths()) {
    if (path.line < 0) continue;
    const auto [files, ranks] = directions[path.kind / longest_slide];
    const int step = 8 * ranks + files;
    for (Square square = path.from + step; square != path.to; square += step) {
      between[square * move_indices + path.move()] = 1;
    }
  }
  return Tensor::from(between, {64, move_indices});
}

Tensor line_masks() {
  constexpr std::int64_t kinds = line_kinds + 1;
  std::vector<float> masks(64 * kinds * 64);
  for (const Path& path : all_paths()) {
    masks[(path.from * kinds + (path.line < 0 ? line_kinds : path.line)) * 64 + path.to] = 1;
  }
  return Tensor::from(masks, {64, kinds, 64});
}

}  // namespace reel::chess
