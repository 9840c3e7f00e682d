#include "reel/chess/pgn.h"

#include <sstream>

#include <gtest/gtest.h>

#include "player.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel::chess {
namespace {

using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::TempFolder;
using namespace std::string_literals;

struct Read {
  Games games;
  std::vector<std::string> skipped;  // "line: reason"
};

Read read_text(const std::string& text) {
  const TempFolder folder;
  Read read;
  PgnContents contents = read_pgn(folder.write("games.pgn", text), [&](const SkippedGame& game) {
    read.skipped.push_back(std::to_string(game.line) + ": " + game.reason);
  });
  EXPECT_EQ(contents.skipped_games, std::ssize(read.skipped));
  read.games = std::move(contents.games);
  return read;
}

auto reading(const std::string& text) {
  return [text] { read_text(text); };
}

// By their positions and moves.
bool are_same(const Games& read, std::initializer_list<Game> games) {
  std::int64_t number = 0;
  return read.game_count() == std::ssize(games) &&
         std::ranges::all_of(games, [&](const Game& game) {
           const std::int64_t n = number++;
           return std::ranges::equal(read.game(n), game.positions().first(game.plies()), {}, {},
                                     &Position::pack) &&
                  std::ranges::equal(read.plies(n), game.moves(), {}, &Ply::move);
         });
}

void expect_games(const std::string& text, std::initializer_list<Game> games) {
  const Read read = read_text(text);
  EXPECT_THAT(read.skipped, IsEmpty()) << text;
  EXPECT_TRUE(are_same(read.games, games)) << text;
}

TEST(ReadPgn, TakesMovesHoweverTheyAreWritten) {
  const Game game = game_of("e2e4 e7e5 g1f3 b8c6 f1c4 f8c5 e1g1 g8f6");
  for (const char* moves : {
           "1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 4. O-O Nf6 1/2-1/2\n",
           "1.e4 e5 2.Nf3 Nc6 3.Bc4 Bc5 4.0-0 Nf6",
           "1 e4 e5 2 Nf3 Nc6, 3 Bc4 Bc5 4 o-o Nf6*",
           "e2e4 e7e5 g1f3 b8c6 f1c4 f8c5 e1g1 g8f6 1-0",
           "1. e2-e4 1...e7-e5 2. Ng1-f3 2. ... Nc6 3.\nBc4\tBc5 4. O-O Nf6 0-1",
           "1. e4! e5?! 2. Nf3$1 $14 Nc6 +- 3. Bc4 N Bc5 +/= 4. O-O!! Nf6 = *",
           "1.\u00a0e4 1…e5 2. ♘f3 ♞c6 ± 3. ♗c4⩲ ♝c5 4. O–O ♞f6 ½–½",
           "{first} 1. e4{[%clk 0:03:00]}{ ( ; \n[%eval 0.2]\n} e5 Nf3 Nc6 Bc4 Bc5 O-O Nf6",
           "1. e4 e5 ; 2. d4 {\n2. Nf3 Nc6\n% 3. d4\n3. Bc4 Bc5 4. O-O Nf6 * {last}",
           "1. e4 (1. d4 d5 (1... f5 {)} 1-0) (1... --)) 1... e5 Nf3(Ke3)Nc6 Bc4 Bc5 O-O Nf6",
           "1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 4. O-O Nf6 5. -- Nxe4 *",
           "1. e4 e5 2. Nf3 Nc6 3. Bc4 Bc5 4. O-O Nf6 5. Z0 Nxe4 *",
       }) {
    expect_games(moves, {game});
    expect_games("[Event \"?\"]\n\n"s + moves, {game});
  }
  expect_games("1. e4 a6 2. e5 d5 3. exd6e.p. c5 4. dxe7 c4 5. d4 cxd3 e.p. 6. exd8Q+ Kxd8",
               {game_of("e2e4 a7a6 e4e5 d7d5 e5d6 c7c5 d6e7 c5c4 d2d4 c4d3 e7d8q e8d8")});
}

TEST(ReadPgn, FindsGamesHoweverTheyAreSeparated) {
  for (const char* text : {
           "[Event \"a\"]\n\n1. e4 e5 *\n\n[Event \"b\"]\n\n1. d4 d5 *\n",
           "\ufeff[Event \"a\"]\r\n\r\n1. e4 e5 *\r\n\ufeff[Event \"b\"]\r\n1. d4 d5 *\r\n\x1a",
           "[Event \"a\"]\r; note\r1. e4 e5 *\r[Event \"b\"]\r1. d4 d5 *",
           "[Event \"a\"]\n\n[Site \"?\"]\n\n\n[Date \"?\"]\n1. e4 e5\n[Event \"b\"]\n1. d4 d5",
           R"([Event "a"] [Site "?"] 1. e4 e5 1-0[Event "b"]1. d4 d5 0-1)",
           "2024 Open (A\n[Event \"a\"]\n1. e4 e5 *\n---\nGame 2:\n[Event \"b\"]\n1. d4 d5 *",
           "1. e4 e5 1-0\n1. d4 d5 0-1\n",
           "1. e4 e5\n\n1. d4 d5\n",
       }) {
    expect_games(text, {game_of("e4 e5"), game_of("d4 d5")});
  }
}

TEST(ReadPgn, TakesOddTags) {
  for (const char* tag : {R"([White "a \"] b"])", R"([White "Tony "Ace" Miles"])",
                          R"([Site "C:\"])", "[White \"R\xe9ti {\"]", "[Round 1]", "[ White  “x” ]",
                          "[White \"cut", "[Variant \"From Position\"]", "[FEN \"\"]"}) {
    expect_games("[Event \"?\"]\n"s + tag + "\n[Black \"?\"]\n1. e4 e5 *", {game_of("e4 e5")});
  }
}

TEST(ReadPgn, StartsFromASetUpPositionWithStaleRights) {
  expect_games("[FEN \"4k3/8/8/8/8/8/8/R3K3 b KQkq - 0 0\"]\n1... Ke7 2. O-O-O Ke6 *",
               {game_of("Ke7 O-O-O Ke6", Position::from_fen("4k3/8/8/8/8/8/8/R3K3 b Q -"))});
}

TEST(ReadPgn, CountsGamesWithoutMoves) {
  expect_games(
      "[Event \"a\"]\n\n *\n[Event \"b\"]\n[FEN \"4k3/8/8/8/8/8/8/R3K3 b - -\"]\n\n"
      "[Event \"c\"]\n1. e4 e5 *",
      {Game(), Game(), game_of("e4 e5")});
}

TEST(ReadPgn, SkipsOnlyTheFaultyGameAndReportsItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"1. e4 e5\r\n2. Ke3 Nc6 3. Qh9 *", "5: illegal move 'Ke3'"},
      {"1. Sf3 d5 *", "4: 'Sf3' is not a move"},
      {"1. e4 {never\nclosed e5 *", "4: the comment that opens here is never closed"},
      {"1. e4 (1. d4\n(1. c4) e5 *", "4: the variation that opens here is never closed"},
      {"1. e4 ) e5 *", "4: a ')' closes no variation"},
      {"1. e4 e5\n1. d4 d5 *", "5: the move numbers start again"},
      {"[FEN \"8/8/8/8/8/8/8/8 w - -\"]\n1. e4 *", "4: bad FEN"},
      {"[Variant \"Atomic\"]\n1. e4 *", "4: the variant 'Atomic'"},
      {"[FEN \"8/8 w - -\"]\n[Variant \"Horde\"]\n*", "5: the variant 'Horde'"},
  };
  for (const auto& [faulty, report] : cases) {
    const std::string start = "[Event \"a\"]\n1. c4 c5 *\n[Event \"b\"]\n"s + faulty;
    const Read read = read_text(start + "\n[Event \"c\"]\n1. d4 {fine} d5 *");
    EXPECT_THAT(read.skipped, ElementsAre(HasSubstr(report)));
    EXPECT_TRUE(are_same(read.games, {game_of("c4 c5"), game_of("d4 d5")})) << faulty;
    EXPECT_THAT(read_text(start).skipped, ElementsAre(HasSubstr(report)));
  }
}

TEST(ReadPgn, NamesWhatIsNoPgn) {
  for (const char* text : {"", "id,moves\n1,e4 e5\n", "<html><body>404</body></html>",
                           "{\"error\": 404}", "# Steps\n1. Install it\n"}) {
    EXPECT_THAT(reading(text), fails_with("games.pgn", "no PGN games")) << text;
  }
  EXPECT_THAT(reading("\0[\0E\0v"s), fails_with("UTF-16"));
  EXPECT_THAT(reading("\x89PNG\r\n\x1a\n\0\0\0\rIHDR"s), fails_with("binary"));
}

TEST(ReadPgn, RefusesInputPastItsLimits) {
  expect_games("1. e4 " + std::string(1000, '(') + std::string(1000, ')') + " e5",
               {game_of("e4 e5")});
  EXPECT_THAT(reading("1. e4\n" + std::string(1001, '(')), fails_with("games.pgn:2", "1000"));
  EXPECT_THAT(reading("1. e4 " + std::string(256, 'x')), fails_with("255 bytes"));
  EXPECT_THAT(reading("1. e4 {" + std::string(17 << 20, ' ')), fails_with("16 MiB"));
  std::string endless;
  for (int round = 0; round < 5001; ++round) endless += "Nf3 Nf6 Ng1 Ng8\n";
  EXPECT_THAT(reading(endless), fails_with("games.pgn:5001", "20000 plies"));
}

TEST(ToPgn, WritesTheExportFormat) {
  EXPECT_EQ(to_pgn(game_of("f3 e5 g4 Qh4"), {.tags = {{"Seed", "7"}, {"Black", "reel"}}}),
            "[Event \"?\"]\n[Site \"?\"]\n[Date \"????.??.??\"]\n[Round \"?\"]\n[White \"?\"]\n"
            "[Black \"reel\"]\n[Result \"0-1\"]\n[Seed \"7\"]\n\n1. f3 e5 2. g4 Qh4# 0-1\n\n");
}

TEST(ToPgn, WritesASetUpPosition) {
  const char* fen = "4k3/8/8/8/8/8/8/R3K3 b Q - 3 40";
  EXPECT_THAT(to_pgn(game_of("Ke7 O-O-O", Position::from_fen(fen))),
              HasSubstr("[SetUp \"1\"]\n[FEN \""s + fen + "\"]\n\n40... Ke7 41. O-O-O *\n"));
}

TEST(ToPgn, KeepsUsersTextText) {
  const Game game = game_of("e4 e5");
  const std::string text = to_pgn(game, {.tags = {{"White", "a\"]\n1. d4 \\"}, {"Result", "0-1"}},
                                         .comment = "forfeit} 2. d4\n[Event \"x\"]"});
  EXPECT_THAT(text, HasSubstr(R"([White "a\"] 1. d4 \\"])"));
  EXPECT_THAT(text, HasSubstr(R"(1. e4 e5 { forfeit) 2. d4 [Event "x"] } 0-1)"));
  expect_games(text, {game});
  EXPECT_THAT([&] { to_pgn(game, {.tags = {{"a b", ""}}}); }, fails_with("name", "'a b'"));
  EXPECT_THAT([&] { to_pgn(game, {.tags = {{"Result", "won"}}}); }, fails_with("'won'"));
}

TEST(ToPgn, WrapsALongGameThatReadsBack) {
  Game game;
  for (int step = 0; !game.over(); step += 7) {
    game.play(game.legal_moves()[step % game.legal_moves().size()]);
  }
  ASSERT_GT(game.plies(), 50);
  const std::string text = to_pgn(game);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) EXPECT_LT(line.size(), 80);
  expect_games(text + text, {game, game});
}

std::vector<int> scores_in(const std::string& text) {
  const Games games = read_text(text).games;
  std::vector<int> scores(games.position_count());
  for (std::int64_t n = 0; n < games.position_count(); ++n) scores[n] = games.ply(n).score;
  return scores;
}

TEST(Pgn, AScoreBelongsToThePositionAfterItsMove) {
  constexpr int none = Ply::no_score;
  EXPECT_THAT(
      scores_in("1. e4 { [%eval 0.17] [%clk 0:01:00] } e5 {[%clk 0:01:00][%eval\n-1.5,22]}"
                "2. Nf3 (2. f4 {[%eval 9]}) Nc6 {[%eval #-3]} 3. d4 {[%eval +3]} d5 {[%eval #2]}"
                "4. a3 {[%eval 1e9]} a6 {[%eval ?]} 5. b3 {[%eval 1]} *\n\n1. d4 *"),
      ElementsAre(none, 17, -150, none, 3 - Ply::mate, 300, Ply::mate - 2, Ply::mate - 1000, none,
                  none));
  EXPECT_THAT(read_text("1. e4 {[%eval 0,17]} e5 *").skipped, ElementsAre(HasSubstr("ambiguous")));
}

TEST(Pgn, TheResultAfterTheMovesCountsBeforeTheTag) {
  using enum Ply::Result;
  const auto result_of = [](const std::string& text) {
    return read_text(text).games.ply(1).result;
  };
  EXPECT_EQ(result_of("1. e4 e5 1-0"), white_wins);
  EXPECT_EQ(result_of("1. e4 e5 ½–½"), draw);
  EXPECT_EQ(result_of("1. e4 e5 *"), unknown);
  EXPECT_EQ(result_of("[Result \"0-1\"]\n1. e4 e5"), black_wins);
  EXPECT_EQ(result_of("[Result \"0-1\"]\n1. e4 e5 1/2-1/2"), draw);
}

TEST(Pgn, BothPlayersMustHaveARatingInTheRange) {
  const TempFolder folder;
  const auto path = folder.write("rated.pgn",
                                 "[WhiteElo \"1500\"][BlackElo \"2100\"] 1. e4 *\n"
                                 "[whiteelo \" 2000 \"][BlackElo \"2200\"] 1. e4 e5 *\n"
                                 "[WhiteElo \"?\"][BlackElo \"2200\"] 1. e4 e5 2. a3 a6 *\n");
  const auto positions = [&](RatingFilter ratings) {
    return read_pgn(path, {}, ratings).games.position_count();
  };
  EXPECT_EQ(positions({}), 7);
  EXPECT_EQ(positions({2000, {}}), 2);
  EXPECT_EQ(positions({{}, 2100}), 1);
  EXPECT_EQ(read_pgn(path, {}, {2000, 2100}).filtered_games, 3);
}

}  // namespace
}  // namespace reel::chess
