#include "common/chess_data.h"

#include "reel/core/fail.h"

namespace reel::apps {
namespace {

constexpr std::int64_t default_positions = 500'000;

}  // namespace

std::vector<Flag> ChessFlags::declare() {
  const auto encoding = formats::choice<chess::Planes>(
      {{"7", chess::Planes::classic}, {"full", chess::Planes::full}});
  return {
      flag("positions", positions, formats::integer(1, chess::Games::max_positions),
           fmt::format("Positions to use, test ones included [default: {}, or all of a file]",
                       default_positions)),
      flag("planes", planes, encoding,
           "How the network sees the board [default: the model's, or full]"),
      flag("games", games, formats::integer(0, most_games_played), "Games to play afterwards"),
  };
}

chess::GameSplit ChessFlags::read(const Run& run, const std::filesystem::path& file,
                                  std::optional<double>& test_ratio) {
  const std::uint64_t seed = run.common().seed;
  chess::Games all;
  if (file.empty()) {
    positions = positions.value_or(default_positions);
    all = chess::random_positions(*positions, seed);
  } else {
    all = chess::Games::load(file);
    if (positions && *positions > all.position_count()) {
      run.warn(fmt::format("{} holds only {} positions", file.string(), all.position_count()));
    }
    if (positions && *positions < all.position_count()) all = all.first_positions(*positions);
    if (all.position_count() == 0) fail("{} holds no positions", file.string());
  }
  if (!test_ratio && all.game_count() == 1) {
    run.warn("there is only one game, so none is held out for testing");
    test_ratio = 0;
  }
  test_ratio = test_ratio.value_or(default_chess_test_ratio);
  chess::GameSplit split = chess::split_by_game(all, *test_ratio, seed);
  run.say(fmt::format("data: {} positions of {} games to train on, {} of {} to test on",
                      split.train.position_count(), split.train.game_count(),
                      split.test.position_count(), split.test.game_count()));
  return split;
}

}  // namespace reel::apps
