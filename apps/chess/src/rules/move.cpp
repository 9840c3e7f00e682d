#include "reel/chess/move.h"

#include "rules/notation.h"

namespace reel::chess {

std::string square_name(Square square) {
  return {static_cast<char>('a' + file_of(square)), static_cast<char>('1' + rank_of(square))};
}

std::string Move::uci() const {
  std::string text = square_name(from) + square_name(to);
  if (promotion != Piece::none) text += lower_letter(promotion);
  return text;
}

std::optional<Move> MoveList::find(int index) const {
  for (const Move move : *this) {
    const bool underpromotion = move.promotion != Piece::none && move.promotion != Piece::queen;
    if (move.index() == index && !underpromotion) return move;
  }
  return std::nullopt;
}

}  // namespace reel::chess
