#include "data/mover_planes.h"

#include <algorithm>
#include <bit>

#include "rules/attacks.h"

namespace reel::chess {
namespace {

constexpr int mover_depth = plane_count(Planes::mover);

// Each side has the first side_planes, the mover before its opponent.
constexpr int pieces = 0;
constexpr int attacks = 6;
enum : std::uint8_t { attack_count = 12, en_prise, unsafe, side_planes };
enum : std::uint8_t {
  castling = 2 * side_planes,
  en_passant,
  last_from,
  last_to,
  in_check,
  progress,
  rank,
  centrality,
  men,
  balance
};
static_assert(balance + 1 == mover_depth);

constexpr std::array<int, 6> pawns_worth{1, 3, 3, 5, 9, 0};

Bitboard attacks_from(const Position& position, Square from) {
  const Bitboard occupied = position.occupied();
  switch (position.piece_at(from)) {
    case Piece::pawn: return pawn_attacks(position.color_at(from), from);
    case Piece::knight: return knight_attacks[from];
    case Piece::bishop: return bishop_attacks(from, occupied);
    case Piece::rook: return rook_attacks(from, occupied);
    case Piece::queen: return bishop_attacks(from, occupied) | rook_attacks(from, occupied);
    default: return king_attacks[from];
  }
}

class Board {
 public:
  Board(float* values, int turn) : values_(values), turn_(turn) {
    std::fill_n(values, 64 * mover_depth, 0.0F);
  }
  void add(int plane, Bitboard squares, float value = 1) const {
    for (const Square square : Squares(squares))
      values_[(square ^ turn_) * mover_depth + plane] += value;
  }

 private:
  float* values_;
  int turn_;
};

// The squares that a side attacks: at all, and with a piece that is worth less than each kind.
struct Reach {
  Bitboard any = 0;
  std::array<Bitboard, 6> by_less{};
};

Reach add_side(const Board& board, int first, const Position& position, Color side) {
  Reach reach;
  for (const Square from : Squares(position.pieces(side))) {
    const int kind = static_cast<int>(position.piece_at(from));
    const Bitboard attacked = attacks_from(position, from);
    board.add(first + pieces + kind, bit(from));
    board.add(first + attacks + kind, attacked);
    board.add(first + attack_count, attacked, 0.5F);
    reach.any |= attacked;
    for (int other = 0; other < 5 && kind != 5; ++other) {
      if (pawns_worth[kind] < pawns_worth[other]) reach.by_less[other] |= attacked;
    }
  }
  return reach;
}

}  // namespace

void write_mover_planes(const Situation& situation, bool mirrored, float* board) {
  const Position& position = situation.position;
  const Color mover = position.side_to_move();
  const Board turned(board, turn_for(mover) ^ (mirrored ? mirror_files : 0));
  const std::array reach{add_side(turned, 0, position, mover),
                         add_side(turned, side_planes, position, opponent(mover))};
  int lead = 0;
  for (int side = 0; side < 2; ++side) {
    const Bitboard undefended = reach[1 - side].any & ~reach[side].any;
    turned.add(side * side_planes + unsafe, undefended);
    for (int kind = 0; kind < 5; ++kind) {
      const Bitboard own = position.pieces(side == 0 ? mover : opponent(mover), Piece(kind));
      turned.add(side * side_planes + en_prise, own & (undefended | reach[1 - side].by_less[kind]),
                 float(pawns_worth[kind]) / 3);
      lead += (1 - 2 * side) * pawns_worth[kind] * std::popcount(own);
    }
  }
  turned.add(castling, position.castling_rooks());
  turned.add(en_passant, position.en_passant());
  if (const std::optional<Move> last = situation.last_move) {
    turned.add(last_from, bit(last->from));
    turned.add(last_to, bit(last->to));
  }
  const bool is_checked = position.in_check();
  for (Square square = 0; square < 64; ++square) {
    float* planes = board + square * mover_depth;
    planes[in_check] = is_checked ? 1 : 0;
    planes[progress] = float(std::min(position.halfmove_clock(), 100)) / 100;
    planes[rank] = float(rank_of(square)) / 3.5F - 1;
    planes[centrality] = float(std::min(file_of(square), 7 - file_of(square))) / 1.5F - 1;
    planes[men] = float(std::popcount(position.occupied())) / 16 - 1;
    planes[balance] = float(std::clamp(lead, -30, 30)) / 5;
  }
}

}  // namespace reel::chess
