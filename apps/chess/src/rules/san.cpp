// Standard algebraic notation.

#include <cstdlib>

#include "reel/chess/position.h"
#include "reel/core/fail.h"
#include "reel/io/text.h"

#include "rules/notation.h"

namespace reel::chess {
namespace {

// What a move's text says about it.
struct Pattern {
  Bitboard from = all_squares;
  Bitboard to = 0;
  Piece piece = Piece::none;  // none stands for any
  Piece promotion = Piece::none;
};

std::optional<Pattern> castling_pattern(std::string_view text) {
  const auto with_king_to = [](int file) {
    return Pattern{.from = file_mask(4), .to = file_mask(file), .piece = Piece::king};
  };
  if (text == "O-O" || text == "0-0" || text == "o-o" || text == "OO") return with_king_to(6);
  if (text == "O-O-O" || text == "0-0-0" || text == "o-o-o" || text == "OOO") {
    return with_king_to(2);
  }
  return std::nullopt;
}

// [piece] [file] [rank] [x or -] square [[=] piece] [marks], taken apart from the end.
std::optional<Pattern> parse_pattern(std::string_view text) {
  text = text.substr(0, text.find_last_not_of("+#!?") + 1);
  if (const auto castling = castling_pattern(text)) return castling;
  const auto drop_one_of = [&text](std::string_view marks) {
    if (!text.empty() && marks.find(text.back()) != std::string_view::npos) text.remove_suffix(1);
  };

  Pattern pattern;
  if (!text.empty() && piece_of(text.back()) != Piece::none) {
    pattern.promotion = piece_of(text.back());
    text.remove_suffix(1);
    drop_one_of("=/");
  }
  if (text.size() < 2) return std::nullopt;
  const std::optional<Square> to = parse_square(text.substr(text.size() - 2));
  if (!to) return std::nullopt;
  pattern.to = bit(*to);
  text.remove_suffix(2);
  drop_one_of("x-:");

  if (!text.empty() && is_rank(text.back())) {
    pattern.from &= rank_mask(text.back() - '1');
    text.remove_suffix(1);
  }
  const bool names_file = !text.empty() && is_file(text.back());
  if (names_file) {
    pattern.from &= file_mask(text.back() - 'a');
    text.remove_suffix(1);
  }
  if (!text.empty()) {
    pattern.piece = piece_of(text[0], upper_piece_letters);
    if (text.size() > 1 || pattern.piece == Piece::none) return std::nullopt;
  } else if (several(pattern.from)) {  // "g1f3" is any piece's move, "f3" a pawn's
    pattern.piece = Piece::pawn;
    if (!names_file) pattern.from &= file_mask(file_of(*to));
  }
  return pattern;
}

// As much of the move's first square as tells it from other moves of that kind of piece.
std::string origin_text(const Position& position, Move move) {
  Bitboard rivals = 0;
  for (const Move other : position.legal_moves()) {
    if (other.to == move.to && other.from != move.from) rivals |= bit(other.from);
  }
  rivals &= position.pieces(position.piece_at(move.from));
  if (!rivals) return "";
  std::string square = square_name(move.from);
  if (!(rivals & file_mask(file_of(move.from)))) return {square[0]};
  if (!(rivals & rank_mask(rank_of(move.from)))) return {square[1]};
  return square;
}

std::string san_without_check(const Position& position, Move move) {
  const Piece piece = position.piece_at(move.from);
  if (piece == Piece::king && std::abs(move.to - move.from) == 2) {
    return move.to > move.from ? "O-O" : "O-O-O";
  }
  std::string text;
  if (piece != Piece::pawn) {
    text = upper_letter(piece) + origin_text(position, move);
    if (position.occupied() & bit(move.to)) text += 'x';
  } else if (file_of(move.from) != file_of(move.to)) {
    text = {square_name(move.from)[0], 'x'};
  }
  text += square_name(move.to);
  if (move.promotion != Piece::none) text += {'=', upper_letter(move.promotion)};
  return text;
}

}  // namespace

bool looks_like_move(std::string_view text) { return parse_pattern(text).has_value(); }

std::string Position::san(Move move) const {
  if (!legal_moves().contains(move)) fail("illegal move '{}' in {}", move.uci(), fen());
  std::string text = san_without_check(*this, move);
  const Position next = after(move);
  if (next.in_check()) text += next.legal_moves().empty() ? '#' : '+';
  return text;
}

Move Position::parse_san(std::string_view text) const {
  const std::optional<Pattern> pattern = parse_pattern(text);
  if (!pattern) {
    fail("{} is not a move in algebraic notation with the piece letters KQRBN", excerpt(text));
  }
  const Bitboard from =
      pattern->from & (pattern->piece == Piece::none ? all_squares : pieces(pattern->piece));
  std::optional<Move> found;
  for (const Move move : legal_moves()) {
    if (!(pattern->to & bit(move.to)) || !(from & bit(move.from))) continue;
    if (move.promotion != Piece::none && pattern->promotion == Piece::none) {
      fail("the move {} does not say what the pawn becomes in {}", excerpt(text), fen());
    }
    if (move.promotion != pattern->promotion) continue;
    if (found) {
      fail("ambiguous move {} in {}: it can be {} or {}", excerpt(text), fen(), san(*found),
           san(move));
    }
    found = move;
  }
  if (!found) fail("illegal move {} in {}", excerpt(text), fen());
  return *found;
}

}  // namespace reel::chess
