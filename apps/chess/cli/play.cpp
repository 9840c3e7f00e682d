// The commands that use a trained network: play, uci and show.
#include <cmath>
#include <functional>
#include <iostream>

#include "reel/chess/plots.h"
#include "reel/chess/uci.h"
#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"

#include "chess/cli/commands.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

Flag model_file(fs::path& model) {
  return flag("model", model, formats::path("MODEL"), "A model file, or the folder of its run")
      .positional();
}

chess::Network load(const fs::path& model, Run& run) {
  return chess::load_network(fs::is_directory(model) ? model / model_name : model,
                             run.choose_device());
}

void save_match(Run& run, const chess::Match& match) {
  write_file(run.folder() / "games.pgn", match.pgn());
  run.draw("game_lengths.png", [&](const fs::path& png) { chess::plot_game_lengths(png, match); });
}

chess::Judgement judge_one(const chess::Network& network, const chess::Position& position) {
  return chess::judge(network, std::array{chess::Situation{position}})[0];
}

}  // namespace

chess::Match play_match(Run& run, chess::Network& network, std::int64_t games, bool greedy) {
  chess::Match match = chess::play(network, {.games = games,
                                             .greedy = greedy,
                                             .seed = run.common().seed,
                                             .show_progress = !run.common().quiet});
  save_match(run, match);
  return match;
}

chess::Match play_contest(Run& run, const chess::Network& network,
                          const chess::ContestOptions& options) {
  chess::Match match;
  try {
    chess::contest(network, options, match);
  } catch (const Error& error) {
    if (match.games.empty()) throw;
    save_match(run, match);
    fail("{}; the {} games so far are in {}", error.what(), match.games.size(),
         (run.folder() / "games.pgn").string());
  }
  save_match(run, match);
  return match;
}

void draw_position(Run& run, chess::Network& network, const chess::Position& position) {
  run.draw("board.png", [&](const fs::path& png) {
    if (network.plays()) return chess::plot_judgement(png, position, judge_one(network, position));
    chess::plot_board(png, position, chess::move_probabilities(network, position));
  });
}

Command Play::command() {
  const auto colors = formats::choice<chess::Color>(
      {{"white", chess::Color::white}, {"black", chess::Color::black}});
  const std::vector<Flag> own{
      model_file(model),
      flag("opponent", opponent, formats::text("random|human|COMMAND"),
           "A random mover, you, or a UCI engine"),
      flag("games", games, formats::integer(1, most_games_played),
           "Games, half with each colour [default: 100, or 1 against you]"),
      toggle("greedy", greedy, "Take the most probable move, without sampling or a search"),
      flag("move-time", move_time, formats::duration(),
           "For each move of a search, the engine's too"),
      flag("nodes", nodes, formats::integer(1),
           "The network's, in place of that time; deterministic"),
      flag("color", color, colors, "Yours in the first game"),
      flag("elo", elo, formats::integer(1), "Limit the engine to this UCI_Elo")};
  return {
      .name = "play",
      .help = "Let a network play a random mover, you or another engine",
      .examples = {"reel-chess play runs/first/model.safetensors --games 1000",
                   "reel-chess play runs/player --opponent human --move-time 2s",
                   "reel-chess play runs/player --opponent stockfish --elo 1350"},
      .flags = joined({own, engine_flags.declare()}),
      .run = std::ref(*this),
  };
}

chess::ContestOptions Play::contest_options(const Run& run) const {
  const chess::SearchLimits timed{.seconds = move_time};
  chess::ContestOptions options{
      .games = games.value_or(opponent == "human" ? 1 : 100),
      .limits = greedy || nodes ? chess::SearchLimits{greedy ? 1 : nodes} : timed,
      .seed = run.common().seed,
      .show_progress = !run.common().quiet && opponent != "human"};
  if (opponent == "human") {
    options.opponent = [] { return chess::human_opponent(std::cin, std::cerr); };
    options.opening_plies = 0;
    options.at_once = 1;
    options.starts = color == chess::Color::black;
  } else if (opponent != "random") {
    chess::EngineOptions engine = engine_flags.for_command(opponent);
    if (elo)
      engine.settings.insert(engine.settings.end(),
                             {{"UCI_LimitStrength", "true"}, {"UCI_Elo", std::to_string(*elo)}});
    options.opponent = [=] { return chess::engine_opponent(engine, timed); };
  }
  return options;
}

void Play::operator()(Run& run) const {
  chess::Network network = load(model, run);
  if (!network.plays() && opponent != "random") {
    fail(
        "this network tells the legal moves, and faces only a random mover; train with --task "
        "play");
  }
  if ((opponent == "random" || opponent == "human") && (elo || !engine_flags.settings.empty())) {
    fail("--elo and --engine-option need an engine as the --opponent");
  }
  const chess::ContestOptions options = contest_options(run);
  run.open_folder({"games.pgn", "game_lengths.png"});
  const chess::Match match = network.plays() ? play_contest(run, network, options)
                                             : play_match(run, network, options.games, greedy);
  run.report("mean_plies", match.mean_plies());
  run.report("finished_games", match.finished_share());
  run.report("wins", match.count(chess::Outcome::win));
  run.report("draws", match.count(chess::Outcome::draw));
  run.report("losses", match.count(chess::Outcome::loss));
  run.report("forfeits", match.count(chess::Outcome::forfeit));
  run.report("score", match.score());
  const auto [difference, low, high] = match.elo();
  for (const auto& [key, value] :
       {std::pair{"elo_difference", difference}, {"elo_low", low}, {"elo_high", high}}) {
    run.report(key, std::isfinite(value) ? value : Run::Value());
  }
}

Command Uci::command() {
  return {
      .name = "uci",
      .help = "Be an engine for a chess GUI",
      .examples = {"reel-chess uci runs/player"},
      .flags = {model_file(model)},
      .run = std::ref(*this),
  };
}

void Uci::operator()(Run& run) const { chess::serve_uci(load(model, run), std::cin, std::cout); }

Command Show::command() {
  return {
      .name = "show",
      .help = "Draw a position with the moves that a network thinks legal, or good",
      .examples = {"reel-chess show runs/first --fen '4k3/8/8/8/1b6/2N5/8/4K1N1 w - - 0 1'"},
      .flags = {model_file(model), flag("fen", position, fen_format(), "The position")},
      .run = std::ref(*this),
  };
}

void Show::operator()(Run& run) const {
  chess::Network network = load(model, run);
  const std::vector<float> probabilities = chess::move_probabilities(network, position);
  if (!run.common().no_plots || !run.common().out.empty()) run.open_folder({"board.png"});
  run.show(network.plays() ? chess::judgement_text(position, judge_one(network, position))
                           : chess::board_text(position, probabilities));
  draw_position(run, network, position);
  run.report("probabilities", probabilities);
}

}  // namespace reel::apps
