#include "reel/chess/uci.h"

#include <gmock/gmock.h>

#include "player.h"

namespace reel::chess {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::StartsWith;

std::vector<std::string> answers(const std::string& commands) {
  std::istringstream input(commands);
  std::stringstream output;
  serve_uci(tiny_player(), input, output);
  std::vector<std::string> lines;
  for (std::string line; std::getline(output, line);) lines.push_back(line);
  return lines;
}

auto is_a_move() { return MatchesRegex("bestmove ([a-h][1-8]){2}"); }

TEST(Uci, IntroducesItselfAndSearches) {
  EXPECT_THAT(answers("uci\r\nisready\nucinewgame\nposition startpos moves e2e4\n\tgo  nodes 20\n"),
              ElementsAre("id name reel", StartsWith("id author"), "uciok", "readyok",
                          AllOf(HasSubstr(" nodes 20 "), HasSubstr(" score cp ")),
                          MatchesRegex("bestmove [a-h][78][a-h][56]")));
  EXPECT_THAT(answers("position fen 6br/5Ppk/6pp/8/8/8/8/K7 w - - 0 1\ngo movetime 100000\n"),
              ElementsAre(HasSubstr("score mate 1"), "bestmove f7f8n"));
  EXPECT_EQ(answers("go searchmoves h2h3 nodes 9\n").back(), "bestmove h2h3");
}

TEST(Uci, ReadsTheMoversClock) {
  EXPECT_THAT(answers("go wtime 1 btime 100000000 winc 0\n"),
              ElementsAre(HasSubstr(" nodes 1 "), is_a_move()));
  EXPECT_THAT(answers("position startpos moves e2e4\ngo wtime 100000000 btime -5\n"),
              ElementsAre(HasSubstr(" nodes 1 "), is_a_move()));
}

TEST(Uci, AnOpenSearchAnswersWhileItRunsAndEndsOnRequest) {
  EXPECT_THAT(answers("go infinite\nisready\nstop\n"), ::testing::IsSupersetOf({"readyok"}));
  for (const char* commands :
       {"go infinite\nstop\nstop\n", "go\n", "go movetime 100000000\nquit\ngo\n",
        "go ponder nodes 5\nponderhit\n"}) {
    const std::vector<std::string> lines = answers(commands);
    EXPECT_THAT(lines, ::testing::Contains(is_a_move()).Times(1)) << commands;
  }
}

TEST(Uci, NoMalformedCommandEndsIt) {
  for (const std::string line :
       {"hello", "position", "position fen 8/8 w", "position startpos e2e4", "setoption",
        "position startpos moves e2e5", "setoption name Hash value 1", "\xff\x01"}) {
    EXPECT_THAT(answers(line + "\nisready\n"), ElementsAre(StartsWith("info string"), "readyok"))
        << line;
  }
  EXPECT_THAT(answers("go nodes many\n"), ElementsAre(HasSubstr("'nodes'"), is_a_move()));
  EXPECT_EQ(answers("position fen nonsense\ngo nodes 1\n").back(), "bestmove 0000");
  EXPECT_EQ(answers("position startpos moves f2f3 e7e5 g2g4 d8h4\ngo nodes 1\n").back(),
            "bestmove 0000");
}

}  // namespace
}  // namespace reel::chess
