// The commands that use a trained network: play and show.
#include <functional>

#include "reel/chess/plots.h"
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

}  // namespace

chess::Match play_match(Run& run, chess::Network& network, std::int64_t games, bool greedy) {
  chess::Match match = chess::play(network, {.games = games,
                                             .greedy = greedy,
                                             .seed = run.common().seed,
                                             .show_progress = !run.common().quiet});
  write_file(run.folder() / "games.pgn", match.pgn());
  run.draw("game_lengths.png", [&](const fs::path& png) { chess::plot_game_lengths(png, match); });
  return match;
}

Command Play::command() {
  return {
      .name = "play",
      .help = "Let a network play a random mover; an illegal move forfeits",
      .examples = {"reel-chess play runs/first/model.safetensors --games 1000"},
      .flags = {model_file(model),
                flag("games", games, formats::integer(1, most_games_played),
                     "Games, half with each colour"),
                toggle("greedy", greedy, "Take the most probable move instead of sampling")},
      .run = std::ref(*this),
  };
}

void Play::operator()(Run& run) const {
  chess::Network network = load(model, run);
  run.open_folder({"games.pgn", "game_lengths.png"});
  const chess::Match match = play_match(run, network, games, greedy);
  run.report("mean_plies", match.mean_plies());
  run.report("finished_games", match.finished_share());
  run.report("wins", match.count(chess::Outcome::win));
  run.report("draws", match.count(chess::Outcome::draw));
  run.report("losses", match.count(chess::Outcome::loss));
  run.report("forfeits", match.count(chess::Outcome::forfeit));
}

Command Show::command() {
  return {
      .name = "show",
      .help = "Draw a position with the moves that a network thinks legal",
      .examples = {"reel-chess show runs/first --fen '4k3/8/8/8/1b6/2N5/8/4K1N1 w - - 0 1'"},
      .flags = {model_file(model), flag("fen", position, fen_format(), "The position")},
      .run = std::ref(*this),
  };
}

void Show::operator()(Run& run) const {
  chess::Network network = load(model, run);
  const std::vector<float> probabilities = chess::move_probabilities(network, position);
  if (!run.common().no_plots || !run.common().out.empty()) run.open_folder({"board.png"});
  run.show(chess::board_text(position, probabilities));
  run.draw("board.png",
           [&](const fs::path& png) { chess::plot_board(png, position, probabilities); });
  run.report("probabilities", probabilities);
}

}  // namespace reel::apps
