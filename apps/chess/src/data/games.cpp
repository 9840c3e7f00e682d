#include "reel/chess/games.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reel/core/fail.h"
#include "reel/core/random.h"
#include "reel/data/seen_rows.h"

namespace reel::chess {
namespace {

void check_room(std::int64_t positions) {
  if (positions < 0 || positions > Games::max_positions) {
    fail("games: a collection holds from 0 to {} positions, not {}", Games::max_positions,
         positions);
  }
}

// The games with these numbers, in their original order.
Games select(const Games& games, std::span<std::int64_t> numbers) {
  std::ranges::sort(numbers);
  std::int64_t positions = 0;
  for (const std::int64_t number : numbers) positions += std::ssize(games.game(number));
  Games selection;
  selection.reserve(positions);
  for (const std::int64_t number : numbers) selection.add(games.game(number));
  return selection;
}

// Games that share so many are copies, even if one has been cut short.
constexpr std::size_t telling_plies = 40;

void add_hashes(std::vector<std::uint64_t>& hashes, const Games& games) {
  for (std::int64_t number = 0; number < games.game_count(); ++number) {
    const std::span game = games.game(number);
    hashes.push_back(hash_of(std::as_bytes(game.first(std::min(game.size(), telling_plies)))));
  }
}

}  // namespace

Position Games::position(std::int64_t number) const {
  if (number < 0 || number >= position_count()) {
    fail("games: there is no position {} among {}", number, position_count());
  }
  return Position::unpack(positions_[number]);
}

std::span<const PackedPosition> Games::game(std::int64_t number) const {
  if (number < 0 || number >= game_count()) {
    fail("games: there is no game {} among {}", number, game_count());
  }
  const std::int64_t begin = number == 0 ? 0 : ends_[number - 1];
  return std::span(positions_).subspan(begin, ends_[number] - begin);
}

void Games::reserve(std::int64_t positions) {
  check_room(positions);
  positions_.reserve(positions);
}

void Games::add(std::span<const PackedPosition> game) {
  check_room(position_count() + std::ssize(game));
  if (game_count() == max_positions) fail("games: a collection holds {} at most", max_positions);
  positions_.insert(positions_.end(), game.begin(), game.end());
  ends_.push_back(position_count());
}

void Games::append(const Games& other) {
  if (&other == this) {
    append(Games(other));
    return;
  }
  for (std::int64_t number = 0; number < other.game_count(); ++number) add(other.game(number));
}

Games Games::first_positions(std::int64_t count) const {
  if (count < 0) fail("games: the number of positions must not be negative, got {}", count);
  if (count >= position_count()) return *this;
  Games first;
  first.reserve(count);
  for (std::int64_t number = 0; first.position_count() < count; ++number) {
    const std::span<const PackedPosition> next = game(number);
    first.add(next.first(std::min<std::int64_t>(std::ssize(next), count - first.position_count())));
  }
  return first;
}

GameSplit split_by_game(const Games& games, double test_ratio, std::uint64_t seed,
                        std::string_view seen, int version) {
  if (std::isnan(test_ratio) || test_ratio < 0 || test_ratio >= 1) {
    fail("split_by_game: the test ratio must be at least 0 and below 1, got {}", test_ratio);
  }
  std::vector<std::int64_t> numbers =
      RandomSequence(RandomStream(seed) / "split by game").permutation(games.game_count());
  std::erase_if(numbers, [&](std::int64_t number) { return games.game(number).empty(); });

  const std::int64_t count = std::ssize(numbers);
  std::int64_t test_count = 0;
  if (test_ratio > 0) {
    if (count < 2) {
      fail(
          "split_by_game: training and testing need at least 2 games with moves, got {}; use "
          "more positions or a test ratio of 0",
          count);
    }
    test_count = std::clamp<std::int64_t>(std::llround(test_ratio * count), 1, count - 1);
  }

  std::vector<std::uint64_t> hashes;
  add_hashes(hashes, games);
  std::vector<std::int64_t> original = first_places(hashes);
  if (version == 1) std::iota(original.begin(), original.end(), 0);
  std::vector<std::int64_t> copies(original.size());
  for (const std::int64_t number : original) ++copies[number];
  const std::vector<Use> uses = uses_in(seen, hashes);

  std::vector<bool> is_drawn(original.size());
  std::int64_t drawn = 0;
  for (const std::int64_t number : numbers) {
    if (drawn >= test_count) break;
    if (copies[number] == 0 || uses[number] != Use::none || drawn + copies[number] == count)
      continue;
    is_drawn[number] = true;
    drawn += copies[number];
  }
  const std::span test = std::ranges::partition(
      numbers, [&](std::int64_t number) { return !is_drawn[original[number]]; });
  return {.train = select(games, std::span(numbers).first(count - drawn)),
          .test = select(games, test)};
}

std::string with_seen_games(std::string_view seen, const Games& games, const Games& unseen) {
  std::vector<std::uint64_t> hashes;
  add_hashes(hashes, games);
  std::vector<Use> uses(hashes.size(), Use::training);
  add_hashes(hashes, unseen);
  uses.resize(hashes.size(), Use::none);
  return with_uses(seen, hashes, uses);
}

}  // namespace reel::chess
