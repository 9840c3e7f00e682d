// Generates only legal moves: checks and pins narrow each piece's targets beforehand, so that no
// move has to be made and taken back.

#include "reel/chess/position.h"

#include "rules/attacks.h"

namespace reel::chess {
namespace {

class Generator {
 public:
  Generator(const Position& position, MoveList& moves)
      : position_(position),
        moves_(moves),
        us_(position.side_to_move()),
        them_(opponent(us_)),
        king_(king_square(position, us_)),
        ours_(position.pieces(us_)),
        occupied_(position.occupied()) {}

  void add_all() {
    add_king_steps();
    const Bitboard checking = checkers(position_, us_);
    if (several(checking)) return;
    if (checking) {
      targets_ = checking | squares_between(king_, first_square(checking));
    } else {
      targets_ = ~ours_;
      add_castling();
    }
    pinned_ = pinned_pieces(position_, us_);
    add_piece_moves();
    add_pawn_moves();
  }

 private:
  // The king is lifted off the board, since it cannot hide from a slider behind itself.
  bool safe_for_king(Square square) const {
    return !attackers(position_, them_, square, occupied_ ^ bit(king_));
  }

  // Where the piece on `from` may land without leaving the king in check.
  Bitboard allowed(Square from) const {
    return pinned_ & bit(from) ? targets_ & line_through(king_, from) : targets_;
  }

  void add(Square from, Bitboard reach) {
    for (const Square to : Squares(reach & allowed(from)))
      moves_.push_back(Move::between(from, to));
  }

  void add_king_steps() {
    for (const Square to : Squares(king_attacks[king_] & ~ours_)) {
      if (safe_for_king(to)) moves_.push_back(Move::between(king_, to));
    }
  }

  void add_castling() {
    for (const Square rook : Squares(position_.castling_rooks() & ours_)) {
      if (squares_between(king_, rook) & occupied_) continue;
      const int step = rook > king_ ? 1 : -1;
      if (safe_for_king(king_ + step) && safe_for_king(king_ + 2 * step)) {
        moves_.push_back(Move::between(king_, king_ + 2 * step));
      }
    }
  }

  void add_piece_moves() {
    for (const Square from : Squares(ours_ & position_.pieces(Piece::knight))) {
      add(from, knight_attacks[from]);
    }
    for (const Square from : Squares(ours_ & diagonal_sliders(position_))) {
      add(from, bishop_attacks(from, occupied_));
    }
    for (const Square from : Squares(ours_ & straight_sliders(position_))) {
      add(from, rook_attacks(from, occupied_));
    }
  }

  void add_pawn_moves() {
    const Bitboard double_step_rank = rank_mask(relative_rank(us_, 3));
    for (const Square from : Squares(ours_ & position_.pieces(Piece::pawn))) {
      const Bitboard one_step = bit(from + forward(us_)) & ~occupied_;
      const Bitboard two_steps = std::rotl(one_step, forward(us_)) & ~occupied_ & double_step_rank;
      const Bitboard captures = pawn_attacks(us_, from) & position_.pieces(them_);
      const Bitboard reach = one_step | two_steps | captures;
      if (reach & back_ranks) {
        add_promotions(from, reach);
      } else {
        add(from, reach);
      }
    }
    for (const Square to : Squares(position_.en_passant())) {
      for (const Square from : Squares(en_passant_capturers(position_, to))) {
        moves_.push_back(Move::between(from, to));
      }
    }
  }

  void add_promotions(Square from, Bitboard reach) {
    for (const Square to : Squares(reach & allowed(from))) {
      for (const Piece piece : {Piece::queen, Piece::rook, Piece::bishop, Piece::knight}) {
        moves_.push_back(Move::between(from, to, piece));
      }
    }
  }

  const Position& position_;
  MoveList& moves_;
  Color us_, them_;
  Square king_;
  Bitboard ours_, occupied_;
  Bitboard targets_ = 0;  // in check, the checker and the squares that block it
  Bitboard pinned_ = 0;
};

}  // namespace

MoveList Position::legal_moves() const {
  MoveList moves;
  Generator(*this, moves).add_all();
  return moves;
}

}  // namespace reel::chess
