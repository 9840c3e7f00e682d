#include <algorithm>
#include <cmath>

#include "reel/chess/pgn.h"
#include "reel/chess/play.h"
#include "reel/core/fail.h"

namespace reel::chess {
namespace {

PgnOptions pgn_options(const PlayedGame& played, std::int64_t round, const std::string& opponent) {
  const bool white = played.color == Color::white;
  PgnOptions options{.tags = {{"Event", "Network against " + opponent},
                              {"Round", std::to_string(round)},
                              {"White", white ? "Network" : opponent},
                              {"Black", white ? opponent : "Network"}},
                     .comment = std::string(to_string(played.game.ending()))};
  if (played.illegal_move) {
    options.tags.emplace_back("Result", white ? "0-1" : "1-0");
    options.tags.emplace_back("Termination", "rules infraction");
    options.comment = fmt::format("{} forfeits with the illegal move {}", white ? "White" : "Black",
                                  played.illegal_move->uci());
  } else if (played.resigned) {
    options.tags.emplace_back("Result", white ? "1-0" : "0-1");
    options.comment = white ? "Black resigns" : "White resigns";
  } else if (const auto claim = played.game.claimable_draw()) {
    options.tags.emplace_back("Result", "1/2-1/2");
    options.comment = *claim;
  }
  return options;
}

}  // namespace

Outcome PlayedGame::outcome() const {
  if (illegal_move) return Outcome::forfeit;
  if (resigned) return Outcome::win;
  if (game.ending() != Ending::checkmate) return Outcome::draw;
  return game.position().side_to_move() == color ? Outcome::loss : Outcome::win;
}

std::int64_t Match::count(Outcome outcome) const {
  return std::ranges::count(games, outcome, &PlayedGame::outcome);
}

double Match::mean_plies() const {
  std::int64_t plies = 0;
  for (const PlayedGame& played : games) plies += played.game.plies();
  return double(plies) / double(games.size());
}

double Match::finished_share() const {
  return double(std::ssize(games) - count(Outcome::forfeit)) / double(games.size());
}

double Match::score() const {
  return (double(count(Outcome::win)) + 0.5 * double(count(Outcome::draw))) / double(games.size());
}

EloEstimate Match::elo() const {
  const auto elo_of = [](double share) { return 400 * std::log10(share / (1 - share)); };
  const double share = score();
  const double prior = 1.96 * 1.96 / double(games.size());
  const double centre = (share + prior / 2) / (1 + prior);
  const double radius = std::sqrt(prior * (share * (1 - share) + prior / 4)) / (1 + prior);
  return {elo_of(share), elo_of(share == 0 ? 0 : centre - radius),
          elo_of(share == 1 ? 1 : centre + radius)};
}

std::string Match::pgn() const {
  std::string text;
  std::int64_t round = 0;
  for (const PlayedGame& played : games)
    text += to_pgn(played.game, pgn_options(played, ++round, opponent));
  return text;
}

}  // namespace reel::chess
