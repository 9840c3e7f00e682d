// The commands that need no network: generate and perft.
#include <functional>

#include <fmt/core.h>

#include "reel/chess/pgn.h"

#include "chess/cli/commands.h"

namespace reel::apps {
namespace {

// At about 350 positions a game, this many still fit into one file.
constexpr std::int64_t most_random_games = 2'000'000;

chess::PgnContents read_all(const std::vector<std::filesystem::path>& files, const Run& run) {
  chess::PgnContents all;
  for (const std::filesystem::path& file : files) {
    const auto warn = [&](const chess::SkippedGame& game) {
      run.warn(fmt::format("{}:{}: game skipped: {}", file.string(), game.line, game.reason));
    };
    chess::PgnContents contents = chess::read_pgn(file, warn);
    run.say(fmt::format("{}: {} games", file.string(), contents.games.game_count()));
    all.skipped_games += contents.skipped_games;
    if (all.games.game_count() == 0) {
      all.games = std::move(contents.games);
    } else {
      all.games.append(contents.games);
    }
  }
  return all;
}

}  // namespace

Format<chess::Position> fen_format() {
  const auto read = [](std::string_view fen) {
    return fen == "startpos" ? chess::Position::start() : chess::Position::from_fen(fen);
  };
  const auto write = [](const chess::Position& position) { return '"' + position.fen() + '"'; };
  return {"FEN", read, write};
}

Command Generate::command() {
  return {
      .name = "generate",
      .help = "Write a file of games to train on",
      .examples = {"reel-chess generate --games 2000 -o random.games",
                   "reel-chess generate --pgn club.pgn lichess.pgn.zst -o real.games"},
      .flags =
          {flag("games", games, formats::integer(1, most_random_games), "Play N random games")
               .instead_of("pgn")
               .mandatory(),
           list("pgn", pgn, formats::path(), "Read PGN: plain, gzip or zstd").instead_of("games"),
           flag("output", output, formats::path(), "The file to write")
               .with_letter("o")
               .output()
               .mandatory()},
      .run = std::ref(*this),
  };
}

void Generate::operator()(Run& run) const {
  run.expect_output(output, "random.games");
  if (!run.common().out.empty()) run.open_folder({});
  const chess::PgnContents contents =
      games ? chess::PgnContents{chess::random_games(*games, run.common().seed)}
            : read_all(pgn, run);
  contents.games.save(output);
  run.report("games", contents.games.game_count());
  run.report("skipped_games", contents.skipped_games);
  run.report("positions", contents.games.position_count());
  run.report("output", output.string());
}

Command Perft::command() {
  Format<std::int64_t> plies = formats::integer(0, 10);
  plies.placeholder = "DEPTH";
  return {
      .name = "perft",
      .help = "Count the move sequences from a position, to check the move generator",
      .examples = {"reel-chess perft startpos 5",
                   "reel-chess perft '4k3/8/8/8/8/8/8/4K2R w K - 0 1' 6"},
      .flags =
          {flag("fen", position, fen_format(), "The position, in quotes, or startpos").positional(),
           flag("depth", depth, plies, "Plies, from 0 to 10").positional()},
      .run = std::ref(*this),
  };
}

void Perft::operator()(Run& run) const {
  if (!run.common().out.empty()) run.open_folder({});
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): both are mandatory
  run.report("nodes", chess::perft(position.value(), static_cast<int>(depth.value())));
}

}  // namespace reel::apps
