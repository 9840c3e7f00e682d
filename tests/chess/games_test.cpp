#include "reel/chess/games.h"

#include <cstring>
#include <functional>
#include <set>

#include <gtest/gtest.h>

#include "reel/chess/game.h"
#include "reel/core/context.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel::chess {
namespace {

using testing::fails_with;
using testing::TempFolder;

// Game n has n + 1 positions, so its length tells which it is.
Games numbered_games(int count) {
  Games games;
  for (int n = 0; n < count; ++n) games.add({std::vector(n + 1, Position::start().pack())});
  return games;
}

std::set<std::size_t> lengths(const Games& games) {
  std::set<std::size_t> result;
  for (std::int64_t n = 0; n < games.game_count(); ++n) result.insert(games.game(n).size());
  return result;
}

// Puts the right CRC-32C, computed bit by bit, in the last four bytes.
std::string with_checksum(std::string bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes.substr(0, bytes.size() - 4)) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  crc = ~crc;
  std::memcpy(&bytes[bytes.size() - 4], &crc, 4);
  return bytes;
}

TEST(RandomGames, AreTheSameAtAnyThreadCount) {
  const auto with_threads = [](int threads) {
    const Context context({.threads = threads});
    return random_games(12, 7);
  };
  const Games games = with_threads(1);
  EXPECT_EQ(games.game_count(), 12);
  EXPECT_TRUE(games == with_threads(2));
  EXPECT_TRUE(games == with_threads(3));
  EXPECT_FALSE(games == random_games(12, 8));
  EXPECT_GT(lengths(games).size(), 8);
}

TEST(RandomGames, StoreEachPositionWithItsMoveAndTheResult) {
  const Games games = random_games(20, 1);
  std::set<Ply::Result> results;
  for (std::int64_t n = 0; n < games.game_count(); ++n) {
    Game game;
    for (const Ply& ply : games.plies(n)) {
      ASSERT_FALSE(game.over());
      ASSERT_EQ(games.game(n)[game.plies()], game.position().pack());
      game.play(ply.move);
    }
    EXPECT_TRUE(game.over());
    const auto mated = game.plies() % 2 == 1 ? Ply::Result::white_wins : Ply::Result::black_wins;
    EXPECT_EQ(games.plies(n)[0].result,
              game.ending() == Ending::checkmate ? mated : Ply::Result::draw);
    results.insert(games.plies(n)[0].result);
  }
  EXPECT_GT(results.size(), 1);
  EXPECT_EQ(games.move_before(1), games.ply(0).move);
  EXPECT_FALSE(games.move_before(std::ssize(games.game(0))));
}

TEST(RandomGames, ByPositionsAreAPrefixOfThoseByCount) {
  const Games games = random_games(20, 3);
  for (const std::int64_t count : {0, 1, 359, 3000}) {
    const Games first = random_positions(count, 3);
    EXPECT_EQ(first.position_count(), count);
    EXPECT_TRUE(first == games.first_positions(count));
  }
}

TEST(RandomGames, RarePositionsFavourChecksAndEnPassant) {
  const auto count_in = [](const Games& games, const auto& holds) {
    int count = 0;
    for (std::int64_t n = 0; n < games.position_count(); ++n)
      count += holds(games.position(n)) ? 1 : 0;
    return count;
  };
  const Games rare = rare_positions(3000, 1);
  const Games all = random_positions(3000, 1);
  EXPECT_EQ(rare.position_count(), 3000);
  EXPECT_GT(count_in(rare, std::mem_fn(&Position::in_check)),
            3 * count_in(all, std::mem_fn(&Position::in_check)));
  EXPECT_GT(count_in(rare, std::mem_fn(&Position::en_passant)), 50);
  const Context context({.threads = 3});
  EXPECT_TRUE(rare_positions(500, 1) == rare.first_positions(500));
}

TEST(RandomGames, RefuseAbsurdCounts) {
  EXPECT_THAT([] { random_games(-1, 0); }, fails_with("-1"));
  EXPECT_THAT([] { random_games(1'000'000'000'000, 0); }, fails_with("0 to 2500000"));
  EXPECT_THAT([] { random_positions(1'000'000'000'000, 0); }, fails_with("0 to 1000000000"));
}

TEST(Games, AreCutAndJoined) {
  Games games = numbered_games(4);
  EXPECT_EQ(lengths(games.first_positions(6)), (std::set<std::size_t>{1, 2, 3}));
  EXPECT_EQ(games.first_positions(4).game(2).size(), 1);
  EXPECT_TRUE(games.first_positions(99) == games);
  games.append(games);
  EXPECT_EQ(games.position_count(), 20);
  EXPECT_EQ(games.game(6).size(), 3);
  EXPECT_THAT([&] { games.position(20); }, fails_with("no position 20"));
  EXPECT_THAT([&] { games.game(-1); }, fails_with("no game -1"));
}

TEST(SplitByGame, PutsEachWholeGameOnOneSide) {
  const Games games = numbered_games(50);
  const auto [train, test] = split_by_game(games, 0.2, 1);
  EXPECT_EQ(train.game_count(), 40);
  EXPECT_EQ(test.game_count(), 10);
  std::set<std::size_t> both = lengths(train);
  both.merge(lengths(test));
  EXPECT_EQ(both, lengths(games));
  EXPECT_EQ(lengths(split_by_game(games, 0.2, 1).test), lengths(test));
  EXPECT_NE(lengths(split_by_game(games, 0.2, 2).test), lengths(test));
}

TEST(SplitByGame, LeavesNeitherSideEmpty) {
  Games games = numbered_games(2);
  for (int n = 0; n < 20; ++n) games.add({});
  for (const double ratio : {0.001, 0.999}) {
    const auto [train, test] = split_by_game(games, ratio, 0);
    EXPECT_GT(train.position_count(), 0);
    EXPECT_GT(test.position_count(), 0);
  }
  EXPECT_EQ(split_by_game(games, 0, 0).train.position_count(), 3);
  EXPECT_THAT([] { split_by_game(numbered_games(1), 0.1, 0); }, fails_with("at least 2 games"));
  EXPECT_THAT([&] { split_by_game(games, 1, 0); }, fails_with("below 1"));
}

class GamesFile : public ::testing::Test {
 protected:
  GamesFile() {
    numbered_games(2).save(folder / "good");
    good = folder.read("good");
  }

  auto loading(const std::string& bytes) const {
    return [path = folder.write("bad.games", bytes)] { Games::load(path); };
  }
  std::string changed(std::size_t place, char byte) const {
    return std::string(good).replace(place, 1, 1, byte);
  }

  static constexpr std::size_t first_position = 16 + 8;
  static constexpr std::size_t first_ply = first_position + 32;
  static constexpr std::size_t second_position = first_ply + 8 + 8;
  static constexpr std::size_t counts = second_position + 2 * 40;
  TempFolder folder;
  std::string good;
};

TEST_F(GamesFile, SurvivesARoundTrip) {
  Games games = random_games(3, 0);
  games.add({});
  for (const Games& original : {games, Games()}) {
    original.save(folder / "a");
    EXPECT_TRUE(Games::load(folder / "a") == original);
  }
}

TEST_F(GamesFile, HasTheDocumentedLayout) {
  using namespace std::string_literals;
  EXPECT_EQ(good.size(), counts + 16 + 4);
  EXPECT_EQ(good.substr(0, first_position), "reel games\n\0\2\0\0\0\1\0\0\0\0\0\0\0"s);
  EXPECT_EQ(good.substr(counts, 16), "\2\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"s);
  EXPECT_EQ(good.substr(first_position, 32),
            "\xff\xff\0\0\0\0\xff\xff\x13\x42\x25\x31\0\0\0\0\x88\x88\x88\x88\x9b\xca\xad\xb9"
            "\0\x0f\0\0\0\0\1\0"s);
  EXPECT_EQ(good, with_checksum(good));

  Games scored;
  scored.add({{Position::from_fen("7k/P7/8/8/8/8/8/K7 w - -").pack()},
              {{Move::between(48, 56, Piece::rook), Ply::Result::black_wins, -2, 1}}});
  scored.save(folder / "scored");
  EXPECT_EQ(folder.read("scored").substr(first_ply, 8), "\x30\x38\3\3\xfe\xff\1\0"s);
}

TEST_F(GamesFile, EveryCutAndEveryChangedByteIsRefused) {
  for (std::size_t place = 0; place < good.size(); ++place) {
    EXPECT_THAT(loading(good.substr(0, place)),
                fails_with("bad.games", place < 11 ? "not a reel games file" : "truncated"));
    EXPECT_THAT(loading(changed(place, good[place] ^ 0x10)), fails_with("bad.games"));
  }
}

TEST_F(GamesFile, ErrorsNameTheCause) {
  EXPECT_THAT(loading("[Event \"?\"]\n\n1. e4 e5 2. Nf3 Nc6 3. Bb5 *"),
              fails_with("not a reel", "PGN"));
  EXPECT_THAT(loading(changed(12, 3)), fails_with("version 3", "update"));
  EXPECT_THAT(loading(changed(counts + 11, 0x30)), fails_with("truncated", "805306371 positions"));
  EXPECT_THAT(loading(changed(counts + 15, 0x7f)), fails_with("damaged", "limit"));
  EXPECT_THAT(loading(good + "x"), fails_with("damaged"));
  EXPECT_THAT(loading(changed(first_position + 28, 1)), fails_with("checksum"));
  EXPECT_THAT([&] { Games::load(folder / "none"); }, fails_with("none", "No such file"));
  EXPECT_THAT([&] { Games::load(folder.path()); }, fails_with("folder"));
}

TEST_F(GamesFile, ARightChecksumDoesNotExcuseWrongContents) {
  const auto with = [&](std::size_t place, char byte) {
    return loading(with_checksum(changed(place, byte)));
  };
  EXPECT_THAT(with(16, 9), fails_with("do not add up"));
  EXPECT_THAT(with(first_position + 3, 1), fails_with("position 0", "more than 32"));
  EXPECT_THAT(with(first_position + 8, 0x17), fails_with("a1", "unknown piece 7"));
  EXPECT_THAT(with(second_position + 10, 0x24), fails_with("position 1", "no king"));
  EXPECT_THAT(with(first_position + 24, 2), fails_with("out of range"));
  EXPECT_THAT(with(first_position + 26, 20), fails_with("en-passant"));
  EXPECT_THAT(with(first_ply + 1, 40), fails_with("position 0", "the move is illegal"));
  EXPECT_THAT(with(first_ply + 3, 4), fails_with("result", "out of range"));
}

TEST_F(GamesFile, StaysReadableWhenItIsReplaced) {
  const Games original = random_games(3, 0);
  original.save(folder / "a");
  const Games selection = split_by_game(Games::load(folder / "a"), 0, 0).train;
  Games().save(folder / "a");
  EXPECT_TRUE(selection == original);
}

TEST_F(GamesFile, IsLeftAloneByAWriterThatNeverCommits) {
  GamesWriter(folder / "good").add(random_games(1, 0).game(0), {});
  EXPECT_EQ(folder.read("good"), good);
}

}  // namespace
}  // namespace reel::chess
