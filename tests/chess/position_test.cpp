#include "reel/chess/position.h"

#include <gtest/gtest.h>

#include "reel/chess/game.h"

#include "support/errors.h"

namespace reel::chess {
namespace {

using testing::fails_with;

constexpr const char* start_fen = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";
constexpr const char* kiwipete =
    "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1";
constexpr const char* promotions =
    "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1";

std::string uci_of(const char* fen, const char* san) {
  return Position::from_fen(fen).parse_san(san).uci();
}

void play(Game& game, std::initializer_list<const char*> moves) {
  for (const char* san : moves) game.play(game.position().parse_san(san));
}

TEST(Perft, MatchesThePublishedCounts) {
  const struct {
    const char* fen;
    int depth;
    std::int64_t leaves;
  } cases[] = {
      {start_fen, 0, 1},
      {start_fen, 1, 20},
      {start_fen, 5, 4'865'609},
      {kiwipete, 4, 4'085'603},
      {promotions, 4, 422'333},
      {"8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -", 5, 674'624},
      {"rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8", 4, 2'103'487},
      {"R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - -", 1, 218},
  };
  for (const auto& [fen, depth, leaves] : cases) {
    EXPECT_EQ(perft(Position::from_fen(fen), depth), leaves) << fen;
  }
}

TEST(Perft, RefusesAnAbsurdDepth) {
  EXPECT_THAT([] { perft(Position::start(), -1); }, fails_with("depth", "-1"));
  EXPECT_THAT([] { perft(Position::start(), 99); }, fails_with("0 to 10", "99"));
}

TEST(Fen, SurvivesARoundTripAndPacking) {
  for (const char* fen : {start_fen, kiwipete, promotions, "4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 300"}) {
    const Position position = Position::from_fen(fen);
    EXPECT_EQ(position.fen(), fen);
    EXPECT_EQ(Position::unpack(position.pack()).fen(), fen);
  }
}

TEST(Fen, AcceptsWhatProgramsWrite) {
  const std::string board = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR";
  for (const char* rest : {" w KQkq -", " w KQkq - 0", "  w\tqkQK - 0 0\r\n", " w HAha - 0 1"}) {
    EXPECT_EQ(Position::from_fen(board + rest).fen(), start_fen) << rest;
  }
}

TEST(Fen, ErrorsNameTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "4 to 6 fields"},
      {"4k3/8/8/8/8/8/4K3 w - -", "8 ranks between slashes, got 7"},
      {"4k4/8/8/8/8/8/8/4K3 w - -", "rank 8 has more than 8 squares"},
      {"4k3/8/8/8/8/8/8/4K3R w - -", "rank 1 has more than 8 squares"},
      {"4k3/8/8/7/8/8/8/4K3 w - -", "rank 5 has only 7"},
      {"4k3/8/8/8/8/8/X7/4K3 w - -", "rank 2 holds 'X'"},
      {"8/8/8/8/8/8/8/4K3 w - -", "Black has no king"},
      {"4k3/8/8/8/8/8/8/K3K3 w - -", "White has 2 kings"},
      {"k7/pp6/8/8/8/QQQQQQQQ/QQQQQQQQ/4K3 w - -", "White has 17 pieces"},
      {"P3k3/8/8/8/8/8/8/4K3 w - -", "pawn stands on a8"},
      {"4k3/8/8/8/8/8/4R3/4K3 w - -", "Black is in check but not to move"},
      {"8/8/8/8/8/8/8/3kK3 b - -", "White is in check but not to move"},
      {"4k3/8/8/8/8/8/8/4K3 white - -", "w or b, got 'white'"},
      {"4k3/8/8/8/8/8/8/R3K3 w K -", "White has a castling right but no rook on h1"},
      {"r2k4/8/8/8/8/8/8/4K3 w q -", "Black has a castling right but no king on e8"},
      {"4k3/8/8/8/8/8/8/4K3 w Z -", "KQkq, got 'Z'"},
      {"4k3/8/8/8/8/8/8/4K3 w - e9", "en-passant square must be - or a square"},
      {"4k3/8/8/8/8/8/8/4K3 w - e6", "Black cannot just have moved a pawn"},
      {"4k3/8/8/8/8/8/8/4K3 w - a1", "en-passant square is a1"},
      {"4k3/8/8/8/8/8/8/4K3 w - - -1 1", "halfmove clock"},
      {"4k3/8/8/8/8/8/8/4K3 w - - 0 99999999999", "move number"},
  };
  for (const auto& one : cases) {
    EXPECT_THAT([&] { Position::from_fen(one.first); }, fails_with("bad FEN", one.second));
  }
}

TEST(Fen, DropsStaleRightsOnRequest) {
  EXPECT_EQ(Position::from_fen("4k3/8/8/8/8/8/8/R3K3 w KQkq e6", StaleRights::drop).fen(),
            "4k3/8/8/8/8/8/8/R3K3 w Q - 0 1");
}

TEST(Position, KeepsAnEnPassantSquareOnlyIfTheCaptureIsLegal) {
  const auto after_e4 = [](const char* fen) {
    return Position::from_fen(fen).after(Move::between(12, 28)).en_passant();
  };
  EXPECT_EQ(after_e4("k7/8/8/8/3p3R/8/4P3/4K3 w - -"), Bitboard{1} << 20);
  EXPECT_EQ(after_e4("8/8/8/8/k2p3R/8/4P3/4K3 w - -"), 0);  // both pawns would leave the rank
  EXPECT_EQ(after_e4(start_fen), 0);
  EXPECT_EQ(Position::from_fen("8/8/8/8/k2pP2R/8/8/4K3 b - e3").en_passant(), 0);
}

TEST(MoveList, FindsAMoveByItsIndex) {
  const MoveList moves = Position::from_fen("7k/P7/8/8/8/8/8/4K2R b K -").legal_moves();
  EXPECT_EQ(moves.find(64 * 63 + 54), Move::between(63, 54));
  EXPECT_EQ(moves.find(64 * 63 + 55), std::nullopt);
  const MoveList white = Position::from_fen("6k1/P7/8/8/8/8/8/4K2R w K -").legal_moves();
  EXPECT_EQ(white.find(64 * 48 + 56), Move::between(48, 56, Piece::queen));
  EXPECT_EQ(white.find(64 * 4 + 6), Move::between(4, 6));
}

TEST(San, APinnedPieceIsNoRival) {
  const char* fen = "4k3/8/8/8/1b6/2N5/8/4K1N1 w - - 0 1";
  EXPECT_EQ(uci_of(fen, "Ne2"), "g1e2");
  EXPECT_EQ(Position::from_fen(fen).san(Move::between(6, 12)), "Ne2");
}

TEST(San, WritesTheStandardForm) {
  const char* three_queens = "8/8/1k6/8/4Q2Q/8/8/K6Q w - -";
  const std::array<const char*, 3> cases[] = {
      {three_queens, "e4e1", "Qee1"},
      {three_queens, "h1e1", "Q1e1"},
      {three_queens, "h4e1", "Qh4e1"},
      {kiwipete, "e1c1", "O-O-O"},
      {kiwipete, "e5f7", "Nxf7"},
      {"4k3/8/8/8/3pP3/8/8/4K3 b - e3", "d4e3", "dxe3"},
      {"1r5k/P5pp/8/8/8/8/8/4K3 w - -", "a7b8q", "axb8=Q#"},
      {"5k2/8/8/8/8/8/8/4K2R w K -", "e1g1", "O-O+"},
  };
  for (const auto& [fen, uci, san] : cases) {
    const Position position = Position::from_fen(fen);
    EXPECT_EQ(position.san(position.parse_san(uci)), san);
    EXPECT_EQ(uci_of(fen, san), uci);
  }
}

TEST(San, EveryMoveReadsBack) {
  for (const char* fen : {kiwipete, promotions}) {
    const Position root = Position::from_fen(fen);
    for (const Move first : root.legal_moves()) {
      const Position position = root.after(first);
      for (const Move move : position.legal_moves()) {
        ASSERT_EQ(position.parse_san(position.san(move)), move) << position.fen();
        ASSERT_EQ(position.parse_san(move.uci()), move) << position.fen();
      }
    }
  }
}

TEST(San, ReadsLooseForms) {
  EXPECT_EQ(uci_of(kiwipete, "0-0"), "e1g1");
  EXPECT_EQ(uci_of(kiwipete, "Ne5xf7!?"), "e5f7");
  EXPECT_EQ(uci_of(kiwipete, "de6"), "d5e6");
  EXPECT_EQ(uci_of(start_fen, "Ng1-f3"), "g1f3");
  EXPECT_EQ(uci_of("7k/4P3/8/8/8/8/8/4K3 w - -", "e8Q"), "e7e8q");
  EXPECT_EQ(uci_of("7k/4P3/8/8/8/8/8/4K3 w - -", "e7e8b"), "e7e8b");
}

TEST(San, ErrorsNameTheCause) {
  EXPECT_THAT([] { uci_of(start_fen, "e5"); }, fails_with("illegal move 'e5'", start_fen));
  EXPECT_THAT([] { uci_of(kiwipete, "e6"); }, fails_with("illegal"));  // not the capture dxe6
  EXPECT_THAT([] { uci_of("4k3/8/8/8/8/8/8/5K2 w - -", "O-O"); }, fails_with("illegal"));
  EXPECT_THAT([] { uci_of(start_fen, "Sf3"); }, fails_with("'Sf3' is not a move", "KQRBN"));
  EXPECT_THAT([] { uci_of(start_fen, ""); }, fails_with("not a move"));
  EXPECT_THAT([] { uci_of("4k3/8/8/8/8/2N5/8/4K1N1 w - -", "Ne2"); },
              fails_with("ambiguous", "Nce2", "Nge2"));
  EXPECT_THAT([] { uci_of("7k/4P3/8/8/8/8/8/4K3 w - -", "e8"); }, fails_with("pawn becomes"));
}

TEST(Game, TellsHowAPositionEndsIt) {
  const std::pair<const char*, Ending> cases[] = {
      {start_fen, Ending::none},
      {"R6k/6pp/8/8/8/8/8/4K3 b - - 150 99", Ending::checkmate},
      {"7k/5Q2/8/8/8/8/8/4K3 b - -", Ending::stalemate},
      {"7k/8/8/8/8/8/8/4K3 w - -", Ending::insufficient_material},
      {"7k/8/8/8/8/8/8/N3K3 w - -", Ending::insufficient_material},
      {"1b5k/8/8/8/8/8/8/2B1K3 w - -", Ending::insufficient_material},
      {"b6k/8/8/8/8/8/8/2B1K3 w - -", Ending::none},
      {"n6k/8/8/8/8/8/8/N3K3 w - -", Ending::none},
      {"7k/8/8/8/8/8/8/R3K3 w - - 149 99", Ending::none},
      {"7k/8/8/8/8/8/8/R3K3 w - - 150 99", Ending::seventy_five_moves},
  };
  for (const auto& [fen, ending] : cases) {
    EXPECT_EQ(to_string(Game(Position::from_fen(fen)).ending()), to_string(ending)) << fen;
  }
}

TEST(Game, EndsAtTheFifthOccurrence) {
  Game game;
  for (int round = 0; round < 4; ++round) {
    EXPECT_FALSE(game.over());
    play(game, {"Nf3", "Nf6", "Ng1", "Ng8"});
  }
  EXPECT_EQ(game.ending(), Ending::fivefold_repetition);
  EXPECT_EQ(game.plies(), 16);
}

TEST(Game, ALostCastlingRightMakesANewPosition) {
  Game game(Position::from_fen("4k3/8/8/8/8/8/8/4K2R w K -"));
  for (int round = 0; round < 4; ++round) play(game, {"Rh2", "Kd8", "Rh1", "Ke8"});
  EXPECT_FALSE(game.over());
  play(game, {"Rh2"});
  EXPECT_EQ(game.ending(), Ending::fivefold_repetition);
}

TEST(Game, RefusesAnIllegalMove) {
  Game game;
  EXPECT_THAT([&] { game.play(Move::between(12, 36)); }, fails_with("illegal move 'e2e5'"));
  EXPECT_EQ(game.plies(), 0);
}

}  // namespace
}  // namespace reel::chess
