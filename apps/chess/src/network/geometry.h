// Tables of how the squares lie to each other. They know nothing of pieces or rules.
#pragma once

#include <cstdint>

#include "reel/core/tensor.h"

namespace reel::chess {

/// A kind of move is a displacement: 1 to 7 squares in one of 8 directions, or one of 8 jumps.
constexpr std::int64_t move_kinds = 64;
/// Through a square: its file, its rank and two diagonals.
constexpr std::int64_t line_kinds = 4;

enum class MoveEnd : std::uint8_t { from, to };

/// Pairs moves with scores, numbered move_kinds * (the square at one end) + kind. Both tables are
/// int32 [4096], with -1 where there is no partner.
struct MoveTables {
  Tensor score_of_move, move_of_score;
};
MoveTables move_tables(MoveEnd end);

/// [64, 4096]: 1 where the square lies strictly between the two ends of the move.
Tensor between_matrix();

/// [64, line_kinds + 1, 64]: 1 where two different squares share that kind of line or, in the last,
/// lie a jump apart.
Tensor line_masks();

}  // namespace reel::chess
