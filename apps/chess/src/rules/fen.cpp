#include <vector>

#include "reel/chess/position.h"
#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/io/text.h"

#include "rules/notation.h"

namespace reel::chess {
namespace {

// In the order of castling_corners. Some programs write the rook's file instead.
constexpr std::string_view castling_letters = "KQkq";
constexpr std::string_view castling_files = "HAha";

// The runs of text between separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  std::size_t begin = text.find_first_not_of(separators);
  while (begin != std::string_view::npos) {
    const std::size_t end = text.find_first_of(separators, begin);
    parts.push_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(separators, end);
  }
  return parts;
}

Color parse_side(std::string_view field) {
  if (field != "w" && field != "b") fail("the side to move must be w or b, got {}", excerpt(field));
  return field == "w" ? Color::white : Color::black;
}

Bitboard parse_castling(std::string_view field) {
  if (field == "-") return 0;
  Bitboard rooks = 0;
  for (const char letter : field) {
    const std::size_t right = std::min(castling_letters.find(letter), castling_files.find(letter));
    if (right == std::string_view::npos) {
      fail("the castling rights must be - or letters of KQkq, got {}", excerpt(field));
    }
    rooks |= bit(castling_corners[right]);
  }
  return rooks;
}

Bitboard parse_en_passant(std::string_view field) {
  if (field == "-") return 0;
  const std::optional<Square> square = parse_square(field);
  if (!square) fail("the en-passant square must be - or a square, got {}", excerpt(field));
  return bit(*square);
}

std::uint16_t parse_counter(std::string_view field, std::string_view what) {
  if (const auto value = parse_number<std::uint16_t>(field)) return *value;
  fail("the {} must be a number from 0 to 65535, got {}", what, excerpt(field));
}

std::string rank_text(const Position& position, int rank) {
  std::string text;
  for (int file = 0; file < 8; ++file) {
    const Square square = square_at(file, rank);
    const Piece piece = position.piece_at(square);
    if (piece != Piece::none) {
      text += position.color_at(square) == Color::white ? upper_letter(piece) : lower_letter(piece);
    } else if (!text.empty() && is_rank(text.back())) {
      ++text.back();
    } else {
      text += '1';
    }
  }
  return text;
}

}  // namespace

void Position::parse_board(std::string_view field) {
  const std::vector<std::string_view> ranks = split(field, "/");
  if (ranks.size() != 8) fail("the board needs 8 ranks between slashes, got {}", ranks.size());
  for (int rank = 7; rank >= 0; --rank) {
    int file = 0;
    for (const char c : ranks[7 - rank]) {
      const bool is_gap = c >= '1' && c <= '9';
      if (!is_gap && piece_of(c) == Piece::none) {
        fail("rank {} holds {}, which is neither a piece of PNBRQK nor a count of empty squares",
             rank + 1, excerpt({&c, 1}));
      }
      file += is_gap ? c - '0' : 1;
      if (file > 8) fail("rank {} has more than 8 squares", rank + 1);
      if (!is_gap) {
        toggle(c >= 'a' ? Color::black : Color::white, piece_of(c), square_at(file - 1, rank));
      }
    }
    if (file < 8) fail("rank {} has only {} of its 8 squares", rank + 1, file);
  }
}

Position Position::from_fen(std::string_view fen, StaleRights stale) {
  try {
    constexpr std::size_t longest = 255;
    if (fen.size() > longest) fail("it is longer than {} characters", longest);
    const std::vector<std::string_view> fields = split(fen, " \t\r\n");
    if (fields.size() < 4 || fields.size() > 6) {
      fail(
          "expected 4 to 6 fields (board, side to move, castling rights, en-passant square and "
          "two optional move counters), got {}",
          fields.size());
    }
    Position position;
    position.parse_board(fields[0]);
    position.side_to_move_ = parse_side(fields[1]);
    position.castling_rooks_ = parse_castling(fields[2]);
    position.en_passant_ = parse_en_passant(fields[3]);
    if (fields.size() > 4) position.halfmove_clock_ = parse_counter(fields[4], "halfmove clock");
    if (fields.size() > 5) {
      // Board editors often write 0.
      position.fullmove_number_ =
          std::max<std::uint16_t>(1, parse_counter(fields[5], "move number"));
    }
    position.validate(stale);
    return position;
  } catch (const Error& cause) {
    fail("bad FEN {}: {}", excerpt(fen), cause.what());
  }
}

std::string Position::fen() const {
  std::string board;
  for (int rank = 7; rank >= 0; --rank) {
    board += rank_text(*this, rank);
    if (rank > 0) board += '/';
  }
  std::string castling;
  for (int right = 0; right < 4; ++right) {
    if (castling_rooks_ & bit(castling_corners[right])) castling += castling_letters[right];
  }
  return fmt::format("{} {} {} {} {} {}", board, side_to_move_ == Color::white ? 'w' : 'b',
                     castling.empty() ? "-" : castling,
                     en_passant_ ? square_name(first_square(en_passant_)) : "-", halfmove_clock_,
                     fullmove_number_);
}

}  // namespace reel::chess
