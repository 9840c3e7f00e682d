#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "reel/chess/move.h"

namespace reel::chess {

/// A set of squares: bit n stands for square n.
using Bitboard = std::uint64_t;

/// A position in 32 bytes, as games files hold it (see docs/reference/formats.md).
struct PackedPosition {
  Bitboard occupied;
  std::array<std::uint8_t, 16> pieces;
  std::uint8_t side_to_move, castling, en_passant, reserved;
  std::uint16_t halfmove_clock, fullmove_number;

  bool operator==(const PackedPosition&) const = default;
};

/// What to do with a castling right or an en-passant square that the board contradicts.
enum class StaleRights : std::uint8_t { refuse, drop };

/// A position of standard chess. It is always playable: each side has one king and at most 16
/// pieces, no pawn is on a back rank, and the side that has just moved is not in check.
class Position {
 public:
  /// The starting position.
  static Position start();

  /// The two move counters may be left out. An error names what is wrong.
  static Position from_fen(std::string_view fen, StaleRights stale = StaleRights::refuse);
  std::string fen() const;

  /// Fails if the bytes are no playable position.
  static Position unpack(const PackedPosition& packed);
  PackedPosition pack() const;

  /// Whose turn it is, and where the pieces stand.
  Color side_to_move() const { return side_to_move_; }
  Bitboard occupied() const { return by_color_[0] | by_color_[1]; }
  Bitboard pieces(Color color) const { return by_color_[static_cast<int>(color)]; }
  Bitboard pieces(Piece piece) const { return by_piece_[static_cast<int>(piece)]; }
  Bitboard pieces(Color color, Piece piece) const { return pieces(color) & pieces(piece); }
  /// Piece::none on an empty square.
  Piece piece_at(Square square) const;
  /// The colour of the piece on an occupied square.
  Color color_at(Square square) const { return static_cast<Color>((by_color_[1] >> square) & 1); }

  /// The rooks, of both sides, that still have their castling right.
  Bitboard castling_rooks() const { return castling_rooks_; }
  /// The square to which a pawn can capture en passant; empty unless such a capture is legal.
  Bitboard en_passant() const { return en_passant_; }
  /// Plies since the last capture or pawn move.
  int halfmove_clock() const { return halfmove_clock_; }
  int fullmove_number() const { return fullmove_number_; }

  /// Of the side to move.
  bool in_check() const;
  /// Whether too few pieces are left for any mate: a lone knight, or bishops of one square colour.
  bool insufficient_material() const;
  /// Whether the two are the same for the rule of repetition, which ignores the move counters.
  bool repeats(const Position& other) const;

  /// In an order that depends on the position alone.
  MoveList legal_moves() const;
  /// The position after a move, which must be legal. Game::play checks that; this does not.
  Position after(Move move) const;

  /// A legal move in standard algebraic notation: "Nbd7", "exd8=Q#".
  std::string san(Move move) const;
  /// Also takes "0-0", "e8Q", "Ng1-f3" and "g1f3". Fails unless it names exactly one legal move.
  Move parse_san(std::string_view text) const;

  bool operator==(const Position&) const = default;

 private:
  Position() = default;

  // Puts a piece on an empty square or takes it off again.
  void toggle(Color color, Piece piece, Square square) {
    by_color_[static_cast<int>(color)] ^= Bitboard{1} << square;
    by_piece_[static_cast<int>(piece)] ^= Bitboard{1} << square;
  }
  void parse_board(std::string_view field);
  // Establishes the class's invariants on a position that came from outside, or fails.
  void validate(StaleRights stale);

  std::array<Bitboard, 2> by_color_{};
  std::array<Bitboard, 6> by_piece_{};
  Bitboard castling_rooks_ = 0;
  Bitboard en_passant_ = 0;
  std::uint16_t halfmove_clock_ = 0;
  std::uint16_t fullmove_number_ = 1;
  Color side_to_move_ = Color::white;
};

/// The number of move sequences of exactly `depth` plies, from 0 to 10, counted on the context's
/// threads. Each further ply takes about 30 times as long.
std::int64_t perft(const Position& position, int depth);

}  // namespace reel::chess
