#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reel/chess/position.h"
#include "reel/data/stored_data.h"

namespace reel::chess {

/// Many games, packed. Each is the position before every move that was played in it.
class Games {
 public:
  /// The most positions in one collection, which then takes 32 GB.
  static constexpr std::int64_t max_positions = 1'000'000'000;

  /// Reads a file that save() wrote. One that is foreign, damaged or newer is refused by name.
  static Games load(const std::filesystem::path& path);
  /// Replaces the file atomically.
  void save(const std::filesystem::path& path) const;

  /// Of the whole collection.
  std::int64_t game_count() const { return std::ssize(ends_); }
  std::int64_t position_count() const { return std::ssize(positions_); }
  /// Positions are numbered through all games.
  Position position(std::int64_t number) const;
  std::span<const PackedPosition> game(std::int64_t number) const;

  /// Makes room for this many positions in all.
  void reserve(std::int64_t positions);
  /// Adds one game, which may be empty.
  void add(std::span<const PackedPosition> game);
  /// Adds all games of another collection.
  void append(const Games& other);

  /// The first `count` positions, or all if there are fewer. The last game may be cut short.
  Games first_positions(std::int64_t count) const;

  bool operator==(const Games&) const = default;

 private:
  std::vector<PackedPosition> positions_;
  std::vector<std::int64_t> ends_;  // for each game, the number of the first position after it
};

/// Whether `path` is a regular file that starts as Games::save's do.
bool is_games_file(const std::filesystem::path& path);

/// No game is in both parts.
struct GameSplit {
  Games train, test;
};

/// Draws a share of whole games for testing, since the positions of one game resemble each other.
/// Copies of a game stay together, and no game in `seen` is drawn. Within that rule, each part gets
/// at least one game unless `test_ratio` is 0. Games without moves are left out.
GameSplit split_by_game(const Games& games, double test_ratio, std::uint64_t seed,
                        std::string_view seen = {}, int version = data_version);

/// A record of the games that a network has seen, for split_by_game: those in `seen`, and `games`.
/// It is certain never to take one of `unseen` for seen.
std::string with_seen_games(std::string_view seen, const Games& games, const Games& unseen);

/// Games in which both sides pick uniformly among the legal moves until the rules end it, played
/// on the context's threads. Game n depends on the seed and on n alone.
Games random_games(std::int64_t count, std::uint64_t seed);
/// The first `count` positions of the same games.
Games random_positions(std::int64_t count, std::uint64_t seed);

}  // namespace reel::chess
