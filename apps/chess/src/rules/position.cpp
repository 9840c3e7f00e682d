#include "reel/chess/position.h"

#include <cstdlib>
#include <limits>

#include "reel/core/fail.h"

#include "rules/attacks.h"
#include "rules/notation.h"

namespace reel::chess {
namespace {

static_assert(sizeof(PackedPosition) == 32);

constexpr int black_flag = 8;  // in a packed piece's four bits

void count_up(std::uint16_t& counter) {
  if (counter < std::numeric_limits<std::uint16_t>::max()) ++counter;
}

void check_pieces(const Position& position) {
  for (const Color color : {Color::white, Color::black}) {
    const Bitboard kings = position.pieces(color, Piece::king);
    if (!kings) fail("{} has no king", color_name(color));
    if (several(kings)) fail("{} has {} kings", color_name(color), std::popcount(kings));
    const int count = std::popcount(position.pieces(color));
    if (count > 16) fail("{} has {} pieces, and 16 is the most", color_name(color), count);
  }
  if (const Bitboard pawns = position.pieces(Piece::pawn) & back_ranks) {
    fail("a pawn stands on {}, on a back rank", square_name(first_square(pawns)));
  }
  const Color waiting = opponent(position.side_to_move());
  if (checkers(position, waiting)) fail("{} is in check but not to move", color_name(waiting));
}

// Whether the king and the rook stand where a castling right needs them.
bool supports_castling(const Position& position, Square corner, StaleRights stale) {
  const Color color = rank_of(corner) == 0 ? Color::white : Color::black;
  const bool has_king = position.pieces(color, Piece::king) & bit(king_home(color));
  const bool has_rook = position.pieces(color, Piece::rook) & bit(corner);
  if (has_king && has_rook) return true;
  if (stale == StaleRights::drop) return false;
  fail("{} has a castling right but no {} on {}", color_name(color), has_king ? "rook" : "king",
       square_name(has_king ? corner : king_home(color)));
}

// Whether the last move can have been a pawn's double step over `target`.
bool supports_en_passant(const Position& position, Square target, StaleRights stale) {
  const Color us = position.side_to_move();
  const Color them = opponent(us);
  const bool supported = rank_of(target) == relative_rank(us, 5) &&
                         (position.pieces(them, Piece::pawn) & bit(target - forward(us))) &&
                         !(position.occupied() & (bit(target) | bit(target + forward(us))));
  if (!supported && stale == StaleRights::refuse) {
    fail("the en-passant square is {}, but {} cannot just have moved a pawn over it",
         square_name(target), color_name(them));
  }
  return supported;
}

}  // namespace

Position Position::start() {
  static const Position position = from_fen("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -");
  return position;
}

void Position::validate(StaleRights stale) {
  check_pieces(*this);
  for (const Square corner : Squares(castling_rooks_)) {
    if (!supports_castling(*this, corner, stale)) castling_rooks_ ^= bit(corner);
  }
  for (const Square target : Squares(en_passant_)) {
    if (!supports_en_passant(*this, target, stale) || !en_passant_capturers(*this, target)) {
      en_passant_ = 0;
    }
  }
}

Piece Position::piece_at(Square square) const {
  // Without branches, which would be mispredicted: at most one term is not zero.
  int below_none = 0;
  for (int piece = 0; piece < 6; ++piece) {
    below_none += (6 - piece) * static_cast<int>((by_piece_[piece] >> square) & 1);
  }
  return static_cast<Piece>(6 - below_none);
}

bool Position::in_check() const { return checkers(*this, side_to_move_) != 0; }

bool Position::insufficient_material() const {
  if (pieces(Piece::pawn) | pieces(Piece::rook) | pieces(Piece::queen)) return false;
  const Bitboard bishops = pieces(Piece::bishop);
  if (const Bitboard knights = pieces(Piece::knight)) return !several(knights | bishops);
  return !(bishops & dark_squares) || !(bishops & ~dark_squares);
}

bool Position::repeats(const Position& other) const {
  return occupied() == other.occupied() && by_color_ == other.by_color_ &&
         by_piece_ == other.by_piece_ && side_to_move_ == other.side_to_move_ &&
         castling_rooks_ == other.castling_rooks_ && en_passant_ == other.en_passant_;
}

Position Position::after(Move move) const {
  const Color us = side_to_move_;
  const Color them = opponent(us);
  const Piece moved = piece_at(move.from);
  const bool captures = pieces(them) & bit(move.to);

  Position next = *this;
  if (captures) next.toggle(them, piece_at(move.to), move.to);
  next.toggle(us, moved, move.from);
  next.toggle(us, move.promotion == Piece::none ? moved : move.promotion, move.to);
  next.side_to_move_ = them;
  next.castling_rooks_ &= ~(bit(move.from) | bit(move.to));
  next.en_passant_ = 0;
  count_up(next.halfmove_clock_);
  if (captures || moved == Piece::pawn) next.halfmove_clock_ = 0;
  if (us == Color::black) count_up(next.fullmove_number_);

  const int distance = std::abs(move.to - move.from);
  const Square passed = (move.from + move.to) / 2;
  if (moved == Piece::pawn) {
    if (en_passant_ & bit(move.to)) next.toggle(them, Piece::pawn, move.to - forward(us));
    if (distance == 16 && en_passant_capturers(next, passed)) next.en_passant_ = bit(passed);
  } else if (moved == Piece::king) {
    next.castling_rooks_ &= ~rank_mask(relative_rank(us, 0));
    if (distance == 2) {
      next.toggle(us, Piece::rook, square_at(move.to > move.from ? 7 : 0, rank_of(move.from)));
      next.toggle(us, Piece::rook, passed);
    }
  }
  return next;
}

PackedPosition Position::pack() const {
  PackedPosition packed{
      .occupied = occupied(),
      .side_to_move = static_cast<std::uint8_t>(side_to_move_),
      .en_passant = static_cast<std::uint8_t>(en_passant_ ? first_square(en_passant_) : 0),
      .halfmove_clock = halfmove_clock_,
      .fullmove_number = fullmove_number_};
  int count = 0;
  for (const Square square : Squares(packed.occupied)) {
    const int code =
        static_cast<int>(piece_at(square)) + black_flag * static_cast<int>(color_at(square));
    packed.pieces[count / 2] |= code << (4 * (count % 2));
    ++count;
  }
  for (int right = 0; right < 4; ++right) {
    if (castling_rooks_ & bit(castling_corners[right])) packed.castling |= 1 << right;
  }
  return packed;
}

Position Position::unpack(const PackedPosition& packed) {
  if (std::popcount(packed.occupied) > 32) fail("more than 32 squares are occupied");
  if (packed.side_to_move > 1 || packed.castling > 15 || packed.en_passant > 63) {
    fail("the side to move, the castling rights or the en-passant square is out of range");
  }
  Position position;
  int count = 0;
  for (const Square square : Squares(packed.occupied)) {
    const int code = (packed.pieces[count / 2] >> (4 * (count % 2))) & 15;
    const auto piece = static_cast<Piece>(code % black_flag);
    if (piece >= Piece::none) fail("{} holds the unknown piece {}", square_name(square), code);
    position.toggle(static_cast<Color>(code / black_flag), piece, square);
    ++count;
  }
  for (int right = 0; right < 4; ++right) {
    if (packed.castling & (1 << right)) position.castling_rooks_ |= bit(castling_corners[right]);
  }
  position.side_to_move_ = static_cast<Color>(packed.side_to_move);
  position.en_passant_ = packed.en_passant == 0 ? 0 : bit(packed.en_passant);
  position.halfmove_clock_ = packed.halfmove_clock;
  position.fullmove_number_ = packed.fullmove_number;
  position.validate(StaleRights::refuse);
  return position;
}

}  // namespace reel::chess
