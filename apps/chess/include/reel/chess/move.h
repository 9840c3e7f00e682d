#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace reel::chess {

/// A side.
enum class Color : std::uint8_t { white, black };

/// The other side.
constexpr Color opponent(Color color) {
  return color == Color::white ? Color::black : Color::white;
}

/// A kind of piece, of either colour.
enum class Piece : std::uint8_t { pawn, knight, bishop, rook, queen, king, none };

/// 8 * rank + file: a1 is 0, h1 is 7 and h8 is 63.
using Square = int;

/// "e4" for 28.
std::string square_name(Square square);

/// The number of values that Move::index() can take.
inline constexpr int move_indices = 64 * 64;

/// Castling is the king's move of two squares.
struct Move {
  std::uint8_t from;
  std::uint8_t to;
  Piece promotion;  ///< Piece::none for any other move

  static constexpr Move between(Square from, Square to, Piece promotion = Piece::none) {
    return {static_cast<std::uint8_t>(from), static_cast<std::uint8_t>(to), promotion};
  }

  /// The move's place among a network's outputs. The four promotions share one.
  int index() const { return 64 * from + to; }
  /// "g1f3", "e7e8q".
  std::string uci() const;

  bool operator==(const Move&) const = default;
};

/// The moves of one position, without an allocation.
class MoveList {
 public:
  /// More than any Position can have: 15 queens with 27 moves each, and the king's 10.
  static constexpr int capacity = 15 * 27 + 10;

  void push_back(Move move) { moves_[size_++] = move; }

  /// As std::vector's.
  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Move operator[](int i) const { return moves_[i]; }
  const Move* begin() const { return moves_.data(); }
  const Move* end() const { return moves_.data() + size_; }

  bool contains(Move move) const { return std::ranges::find(begin(), end(), move) != end(); }
  /// The move with this Move::index(), if there is one. A promotion is to a queen.
  std::optional<Move> find(int index) const;

 private:
  int size_ = 0;
  std::array<Move, capacity> moves_;
};

}  // namespace reel::chess
