// The commands that need no network: generate and perft.
#include <functional>

#include <fmt/format.h>

#include "reel/chess/pgn.h"
#include "reel/core/fail.h"
#include "reel/io/text.h"

#include "chess/cli/commands.h"

namespace reel::apps {
namespace {

// At about 350 positions a game, this many still fit into one file.
constexpr std::int64_t most_random_games = 2'000'000;

chess::PgnContents read_all(const Generate& flags, const Run& run, const chess::GameSink& sink) {
  chess::PgnContents all;
  for (const std::filesystem::path& file : flags.pgn) {
    const auto warn = [&](const chess::SkippedGame& game) {
      run.warn(fmt::format("{}:{}: game skipped: {}", file.string(), game.line, game.reason));
    };
    std::int64_t kept = 0;
    const chess::PgnContents contents =
        chess::read_pgn(file, warn, flags.ratings, [&](chess::GameRecord game) {
          sink(std::move(game));
          ++kept;
        });
    run.say(fmt::format("{}: {} games", file.string(), kept));
    all.skipped_games += contents.skipped_games;
    all.filtered_games += contents.filtered_games;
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

std::vector<Flag> EngineFlags::declare() {
  return {list("engine-option", settings, formats::text("NAME=VALUE"), "UCI options of the engine"),
          flag("engine-timeout", timeout, formats::duration(), "How late its answers may be")};
}

chess::EngineOptions EngineFlags::for_command(const std::string& command) const {
  chess::EngineOptions options{.command = command, .patience_seconds = timeout};
  for (const std::string& setting : settings) {
    const std::size_t sign = setting.find('=');
    if (sign == std::string::npos)
      fail("--engine-option: expected NAME=VALUE, got {}", quote(setting));
    options.settings.emplace_back(setting.substr(0, sign), setting.substr(sign + 1));
  }
  return options;
}

Command Generate::command() {
  const std::vector<Flag> own{
      flag("games", games, formats::integer(1, most_random_games),
           "Play N games: random ones, or the engine's")
          .instead_of("pgn")
          .mandatory(),
      list("pgn", pgn, formats::path(), "Read PGN: plain, gzip or zstd").instead_of("games"),
      flag("output", output, formats::path(), "The file to write")
          .with_letter("o")
          .output()
          .mandatory(),
      flag("min-rating", ratings.least, formats::integer(1),
           "Of PGN, keep games whose players are both rated so or higher"),
      flag("max-rating", ratings.most, formats::integer(1), "Likewise, or lower"),
      flag("engine", engine, formats::text("COMMAND"),
           "A UCI engine that plays itself and scores each position")
          .instead_of("pgn"),
      flag("nodes", nodes, formats::integer(1), "What it searches for each move")};
  return {
      .name = "generate",
      .help = "Write a file of games to train on",
      .examples =
          {"reel-chess generate --games 2000 -o random.games",
           "reel-chess generate --pgn club.pgn lichess.pgn.zst --min-rating 2000 -o real.games",
           "reel-chess generate --engine stockfish --games 5000 -o scored.games"},
      .flags = joined({own, engine_flags.declare()}),
      .run = std::ref(*this),
  };
}

void Generate::operator()(Run& run) const {
  if (games && (ratings.least || ratings.most)) fail("only the games of --pgn have ratings");
  run.expect_output(output, "random.games");
  if (!run.common().out.empty()) run.open_folder({});
  chess::GamesWriter file(output);
  const auto sink = [&](const chess::GameRecord& game) { file.add(game.positions, game.plies); };
  const chess::PgnContents read = read_all(*this, run, sink);
  if (read.filtered_games > 0 && file.game_count() == 0) {
    fail("none of the {} games has both its WhiteElo and its BlackElo in that range",
         read.filtered_games);
  }
  if (games && !engine) chess::random_games(*games, run.common().seed, sink);
  if (games && engine) {
    try {
      chess::engine_games({engine_flags.for_command(*engine), *games, nodes, run.common().seed,
                           !run.common().quiet},
                          sink);
    } catch (const Error& error) {
      if (file.game_count() == 0 || chess::is_games_file(output)) throw;  // earlier games stay
      file.commit();
      fail("{}; the {} games so far are in {}", error.what(), file.game_count(), output.string());
    }
  }
  file.commit();
  run.report("games", file.game_count());
  run.report("skipped_games", read.skipped_games);
  if (ratings.least || ratings.most) run.report("filtered_games", read.filtered_games);
  run.report("positions", file.position_count());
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
