#include "reel/chess/games.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reel/core/fail.h"
#include "reel/core/random.h"
#include "reel/data/seen_rows.h"

namespace reel::chess {
namespace {

// The games with these numbers, in their original order.
Games select(const Games& games, std::span<std::int64_t> numbers) {
  std::ranges::sort(numbers);
  Games selection;
  for (const std::int64_t number : numbers) selection.add(games, number);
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

std::pair<const Games::Entry*, std::int64_t> Games::find(std::int64_t number) const {
  if (number < 0 || number >= position_count()) {
    fail("games: there is no position {} among {}", number, position_count());
  }
  const auto entry = std::ranges::upper_bound(games_, number, {}, &Entry::end);
  return {&*entry, number - (entry == games_.begin() ? 0 : entry[-1].end)};
}

Position Games::position(std::int64_t number) const {
  const auto [entry, place] = find(number);
  return Position::unpack(entry->positions.get()[place]);
}

Ply Games::ply(std::int64_t number) const {
  const auto [entry, place] = find(number);
  return entry->plies == nullptr ? Ply() : entry->plies[place];
}

std::optional<Move> Games::move_before(std::int64_t number) const {
  if (find(number).second == 0 || !ply(number - 1).has_move()) return std::nullopt;
  return ply(number - 1).move;
}

std::span<const PackedPosition> Games::game(std::int64_t number) const {
  if (number < 0 || number >= game_count()) {
    fail("games: there is no game {} among {}", number, game_count());
  }
  const std::int64_t begin = number == 0 ? 0 : games_[number - 1].end;
  return {games_[number].positions.get(), std::size_t(games_[number].end - begin)};
}

std::span<const Ply> Games::plies(std::int64_t game) const {
  const std::size_t count = this->game(game).size();
  return {games_[game].plies, games_[game].plies == nullptr ? 0 : count};
}

void Games::add(Entry entry, std::int64_t positions) {
  entry.end = position_count() + positions;
  if (entry.end > max_positions || game_count() == max_positions) {
    fail("games: a collection holds at most {} games, and as many positions", max_positions);
  }
  games_.push_back(std::move(entry));
}

void Games::add(GameRecord game) {
  if (!game.plies.empty() && game.plies.size() != game.positions.size()) {
    fail("games: a game has {} positions, but {} plies", game.positions.size(), game.plies.size());
  }
  game.positions.shrink_to_fit();
  game.plies.shrink_to_fit();
  const auto kept = std::make_shared<const GameRecord>(std::move(game));
  add(Entry{{kept, kept->positions.data()}, kept->plies.empty() ? nullptr : kept->plies.data(), 0},
      std::ssize(kept->positions));
}

void Games::add(const Games& from, std::int64_t game, std::int64_t most_positions) {
  const auto positions = std::clamp<std::int64_t>(most_positions, 0, std::ssize(from.game(game)));
  add(from.games_[game], positions);
}

void Games::append(const Games& other) {
  const std::int64_t count = other.game_count();  // it may be this one
  for (std::int64_t number = 0; number < count; ++number) add(other, number);
}

Games Games::first_positions(std::int64_t count) const {
  if (count < 0) fail("games: the number of positions must not be negative, got {}", count);
  if (count >= position_count()) return *this;
  Games first;
  for (std::int64_t number = 0; first.position_count() < count; ++number) {
    first.add(*this, number, count - first.position_count());
  }
  return first;
}

bool Games::operator==(const Games& other) const {
  if (game_count() != other.game_count()) return false;
  for (std::int64_t number = 0; number < game_count(); ++number) {
    if (!std::ranges::equal(game(number), other.game(number))) return false;
  }
  for (std::int64_t number = 0; number < position_count(); ++number) {
    if (ply(number) != other.ply(number)) return false;
  }
  return true;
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
