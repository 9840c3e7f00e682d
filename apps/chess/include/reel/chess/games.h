#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reel/chess/position.h"
#include "reel/data/stored_data.h"

namespace reel::chess {

/// What happened in a position of a game, as games files hold it (see docs/reference/formats.md).
struct Ply {
  static constexpr std::int16_t no_score = -32768;
  /// A mate in n moves scores this less n.
  static constexpr std::int16_t mate = 32000;
  enum class Result : std::uint8_t { unknown, white_wins, draw, black_wins };

  /// From a square to itself if it is not known, as in a file of version 1.
  Move move = Move::between(0, 0);
  Result result = Result::unknown;
  /// Of the position before the move, in centipawns for White.
  std::int16_t score = no_score;
  /// 1 for a move that was made for variety, and is not worth learning.
  std::uint8_t is_random = 0;
  std::uint8_t reserved = 0;

  bool has_move() const { return move.from != move.to; }
  bool operator==(const Ply&) const = default;
};

/// One game: the position before every move that was played in it, and as many plies or none.
struct GameRecord {
  std::vector<PackedPosition> positions;
  std::vector<Ply> plies = {};
};

/// Many games, packed. A copy or a selection shares them, whether they are in memory or in a file.
class Games {
 public:
  /// The most positions in one collection, which then takes 40 GB.
  static constexpr std::int64_t max_positions = 1'000'000'000;

  /// Checks a file that save() wrote, and maps it, so it may be larger than memory. One that is
  /// foreign, damaged or newer is refused by name. It may be replaced meanwhile, but not changed.
  static Games load(const std::filesystem::path& path);
  /// Replaces the file atomically.
  void save(const std::filesystem::path& path) const;

  /// Of the whole collection.
  std::int64_t game_count() const { return std::ssize(games_); }
  std::int64_t position_count() const { return games_.empty() ? 0 : games_.back().end; }
  /// Positions are numbered through all games.
  Position position(std::int64_t number) const;
  Ply ply(std::int64_t number) const;
  /// The move that led to a position, if it is known.
  std::optional<Move> move_before(std::int64_t number) const;
  std::span<const PackedPosition> game(std::int64_t number) const;
  /// Empty if the game has none.
  std::span<const Ply> plies(std::int64_t game) const;

  /// Adds one game, which may be empty.
  void add(GameRecord game);
  /// Adds the start of a game of another collection.
  void add(const Games& from, std::int64_t game, std::int64_t most_positions = max_positions);
  /// Adds all games of another collection.
  void append(const Games& other);

  /// The first `count` positions, or all if there are fewer. The last game may be cut short.
  Games first_positions(std::int64_t count) const;

  bool operator==(const Games& other) const;

 private:
  friend class GamesReader;
  struct Entry {
    std::shared_ptr<const PackedPosition> positions;  // owns the plies too
    const Ply* plies;
    std::int64_t end;  // the number of the first position after the game
  };

  void add(Entry entry, std::int64_t positions);
  /// A position's game, and its place there.
  std::pair<const Entry*, std::int64_t> find(std::int64_t number) const;

  std::vector<Entry> games_;
};

/// Takes games one by one, so that they need not fit in memory.
using GameSink = std::function<void(GameRecord)>;

/// Writes a games file as the games come. It replaces the file atomically, at commit().
class GamesWriter {
 public:
  explicit GamesWriter(const std::filesystem::path& path);
  ~GamesWriter();
  GamesWriter(const GamesWriter&) = delete;
  GamesWriter& operator=(const GamesWriter&) = delete;

  void add(std::span<const PackedPosition> positions, std::span<const Ply> plies);
  void commit();

  /// So far.
  std::int64_t game_count() const { return games_; }
  std::int64_t position_count() const { return positions_; }

 private:
  struct File;
  std::unique_ptr<File> file_;
  std::int64_t games_ = 0, positions_ = 0;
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
void random_games(std::int64_t count, std::uint64_t seed, const GameSink& sink);
/// The first `count` positions of the same games.
Games random_positions(std::int64_t count, std::uint64_t seed);
/// So many positions, sifted from some 20 times as many of other random games in favour of those in
/// which a rare rule applies: checks, pins, castling and en passant. They come without moves.
Games rare_positions(std::int64_t count, std::uint64_t seed);

}  // namespace reel::chess
