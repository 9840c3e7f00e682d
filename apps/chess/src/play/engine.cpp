#include "reel/chess/engine.h"

#include <cmath>
#include <map>

#include "reel/core/fail.h"
#include "reel/core/parse_number.h"

#include "play/engine_process.h"
#include "play/words.h"

namespace reel::chess {
namespace {

// Of an "info" line, for the side to move. A bound, or another line than the best, is no score.
std::optional<int> score_in(const Words& words) {
  const auto has = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  const std::string line = word_after(words, "multipv");
  if (has("string") || has("lowerbound") || has("upperbound") || (!line.empty() && line != "1"))
    return std::nullopt;
  if (const auto moves = parse_number<int>(word_after(words, "mate"))) {
    return (*moves > 0 ? Ply::mate : -Ply::mate) - std::clamp(*moves, -999, 999);
  }
  const auto centipawns = parse_number<int>(word_after(words, "cp"));
  if (!centipawns) return std::nullopt;
  return std::clamp(*centipawns, 1000 - Ply::mate, Ply::mate - 1000);
}

// Engines pass over a bad value in silence. Empty if the option's line allows this one.
std::string flaw_of(const std::string& value, const Words& option) {
  if (value.find_first_of("\r\n") != std::string::npos) return "one line";
  const std::string type = word_after(option, "type");
  if (type == "check" && value != "true" && value != "false") return "true or false";
  const auto number = parse_number<std::int64_t>(value);
  const auto least = parse_number<std::int64_t>(word_after(option, "min"));
  const auto most = parse_number<std::int64_t>(word_after(option, "max"));
  if (type != "spin" || !least || !most || (number && number >= least && number <= most)) return {};
  return fmt::format("{} to {}", *least, *most);
}

}  // namespace

Engine::Engine(EngineOptions options)
    : options_(std::move(options)),
      process_(std::make_unique<Process>(options_.command)),
      name_(options_.command) {
  std::map<std::string, Words> offered;  // by the name in lower case
  process_->ask("uci", options_.patience_seconds);
  for (Words words; words.empty() || words[0] != "uciok";) {
    words = words_of(process_->read_line());
    if (word_after(words, "id") == "name") name_ = printable(words_between(words, "name", ""));
    if (word_after(words, "option") == "name")
      offered[lower_case(words_between(words, "name", "type"))] = words;
  }
  for (const auto& [name, value] : options_.settings) {
    const auto option = offered.find(lower_case(name));
    if (option == offered.end()) process_->blame("has no option " + quote(name));
    if (const std::string wanted = flaw_of(value, option->second); !wanted.empty()) {
      process_->blame(fmt::format("takes {} for {}, not {}", wanted, quote(name), quote(value)));
    }
    process_->ask(fmt::format("setoption name {} value {}",
                              words_between(option->second, "name", "type"), value),
                  options_.patience_seconds);
  }
  wait_until_ready();
}

Engine::~Engine() = default;

void Engine::wait_until_ready() {
  process_->ask("isready", options_.patience_seconds);
  while (words_of(process_->read_line()) != Words{"readyok"}) {
  }
}

void Engine::new_game() {
  process_->ask("ucinewgame", options_.patience_seconds);
  wait_until_ready();
}

Engine::Answer Engine::think(const Game& game, const SearchLimits& limits) {
  // Nothing before the last capture or pawn move can repeat.
  const std::int64_t first =
      std::max<std::int64_t>(game.plies() - game.position().halfmove_clock() - 1, 0);
  std::string position = "position fen " + game.positions()[first].fen();
  if (first < game.plies()) position += " moves";
  for (const Move move : game.moves().subspan(first)) position += ' ' + move.uci();
  process_->ask(position, options_.patience_seconds);

  std::string go = "go";
  if (limits.nodes) go += fmt::format(" nodes {}", *limits.nodes);
  if (limits.seconds)
    go += fmt::format(" movetime {}", std::max(std::llround(*limits.seconds * 1000), 1LL));
  process_->ask(go, options_.patience_seconds + limits.seconds.value_or(0));

  const int sign = game.position().side_to_move() == Color::white ? 1 : -1;
  std::int16_t score = Ply::no_score;
  while (true) {
    const Words words = words_of(process_->read_line());
    if (words.empty()) continue;
    if (const auto own = words[0] == "info" ? score_in(words) : std::nullopt)
      score = std::int16_t(sign * *own);
    if (words[0] != "bestmove") continue;
    const std::string name = word_after(words, "bestmove");
    if (const auto move = legal_move_named(game.legal_moves(), name)) return {*move, score};
    process_->blame(
        fmt::format("played the illegal move {} in {}", excerpt(name), game.position().fen()));
  }
}

}  // namespace reel::chess
