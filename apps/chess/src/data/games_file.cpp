// The games file: a header, where each game ends, the positions and a checksum of all those.
// docs/formats.md has the layout.

#include <algorithm>

#include <boost/crc.hpp>

#include "reel/chess/games.h"
#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"
#include "reel/io/format_version.h"
#include "reel/io/input_file.h"
#include "reel/io/memory_budget.h"

namespace reel::chess {
namespace {

constexpr std::array<char, 12> games_magic = {"reel games\n"};
constexpr std::uint32_t current_version = 1;

struct Header {
  std::array<char, 12> magic;
  std::uint32_t version;
  std::int64_t games, positions;
};
static_assert(sizeof(Header) == 32);

using Parts = std::array<std::span<const std::byte>, 3>;

Parts parts_of(const Header& header, std::span<const std::int64_t> ends,
               std::span<const PackedPosition> positions) {
  return {std::as_bytes(std::span(&header, 1)), std::as_bytes(ends), std::as_bytes(positions)};
}

std::uint32_t crc32c(const Parts& parts) {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc;
  for (const auto part : parts) crc.process_bytes(part.data(), part.size());
  return crc.checksum();
}

// The counts that it returns agree with the file's size.
Header read_header(InputFile& file) {
  const std::int64_t size = file.size();
  Header header{};
  const std::size_t got = file.read_some(std::as_writable_bytes(std::span(&header, 1)));
  if (header.magic != games_magic) {
    fail("{}: not a reel games file; `reel-chess generate` makes one, also from PGN", file.name());
  }
  if (got < sizeof header) fail("{}: the file is truncated within its header", file.name());
  expect_version(file.name() + ": the games file", header.version, current_version);
  const auto plausible = [](std::int64_t count) {
    return count >= 0 && count <= Games::max_positions;
  };
  if (!plausible(header.games) || !plausible(header.positions)) {
    fail("{}: the file is damaged: its header says {} games and {} positions; the limit is {}",
         file.name(), header.games, header.positions, Games::max_positions);
  }
  const std::int64_t expected = sizeof header + header.games * sizeof(std::int64_t) +
                                header.positions * sizeof(PackedPosition) + sizeof(std::uint32_t);
  if (size != expected) {
    fail("{}: the file is {}: {} games with {} positions take {} bytes, but it has {}", file.name(),
         size < expected ? "truncated" : "damaged", header.games, header.positions, expected, size);
  }
  return header;
}

}  // namespace

bool is_games_file(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return false;
  std::array<char, games_magic.size()> start{};
  InputFile(path).read_some(std::as_writable_bytes(std::span(start)));
  return start == games_magic;
}

void Games::save(const std::filesystem::path& path) const {
  const Header header{games_magic, current_version, game_count(), position_count()};
  const Parts parts = parts_of(header, ends_, positions_);
  const std::uint32_t checksum = crc32c(parts);
  AtomicFile file(path);
  for (const auto part : parts) file.write(part);
  file.write(std::as_bytes(std::span(&checksum, 1)));
  file.commit();
}

Games Games::load(const std::filesystem::path& path) {
  InputFile file(path);
  const Header header = read_header(file);
  expect_host_room(file.size(), file.name() + ": the file", "generate one with fewer games");
  Games games;
  games.ends_.resize(header.games);
  games.positions_.resize(header.positions);
  std::uint32_t checksum = 0;
  file.read(std::as_writable_bytes(std::span(games.ends_)));
  file.read(std::as_writable_bytes(std::span(games.positions_)));
  file.read(std::as_writable_bytes(std::span(&checksum, 1)));

  if (checksum != crc32c(parts_of(header, games.ends_, games.positions_))) {
    fail("{}: the file is damaged: its checksum does not match", file.name());
  }
  const std::vector<std::int64_t>& ends = games.ends_;
  const bool covered =
      ends.empty() ? header.positions == 0 : ends.front() >= 0 && ends.back() == header.positions;
  if (!covered || !std::ranges::is_sorted(ends)) {
    fail("{}: the file is damaged: its games do not add up to its positions", file.name());
  }
  for (std::int64_t number = 0; number < header.positions; ++number) {
    try {
      games.position(number);
    } catch (const Error& cause) {
      fail("{}: the file is damaged: in position {}, {}", file.name(), number, cause.what());
    }
  }
  return games;
}

}  // namespace reel::chess
