// docs/reference/formats.md has the layouts of both versions.

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <boost/crc.hpp>
#include <sys/mman.h>

#include "reel/chess/games.h"
#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"
#include "reel/io/format_version.h"
#include "reel/io/input_file.h"
#include "reel/io/memory_budget.h"

namespace reel::chess {
namespace {

constexpr std::array<char, 12> games_magic = {"reel games\n"};
constexpr std::uint32_t current_version = 2;

struct Header {
  std::array<char, 12> magic;
  std::uint32_t version;
};
struct Counts {
  std::int64_t games, positions;
};
static_assert(sizeof(Header) == 16 && sizeof(Ply) == 8);

using Crc32c = boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true>;

template <class T>
std::span<const std::byte> bytes_in(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

void check_ply(const Position& position, const Ply& ply) {
  if (ply.has_move() ? !position.legal_moves().contains(ply.move) : ply.move != Ply().move) {
    fail("the move is illegal");
  }
  if (ply.result > Ply::Result::black_wins || ply.is_random > 1 || ply.reserved != 0) {
    fail("a result or a flag is out of range");
  }
}

}  // namespace

class GamesReader {
 public:
  explicit GamesReader(const std::filesystem::path& path) : file_(path), size_(file_.size()) {}

  Games read() {
    const bool has_plies = read_version() > 1;
    const Counts counts = read_counts(has_plies);
    expect_host_room(counts.games * sizeof(Games::Entry), file_.name() + ": the list of its games",
                     "generate a file with fewer games");
    map();
    Games games;
    games.games_.reserve(counts.games);
    while (games.game_count() < counts.games) add_game(games, counts, has_plies);
    if (games.position_count() != counts.positions) fail_to_add_up();
    check_contents(games);
    return games;
  }

 private:
  template <class T>
  T read_at(std::int64_t offset) const {
    T value{};
    file_.read_some_at(offset, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
  template <class T>
  const T* mapped(std::int64_t offset) const {
    return reinterpret_cast<const T*>(bytes_.get() + offset);
  }

  std::uint32_t read_version() const {
    const auto header = read_at<Header>(0);
    if (header.magic != games_magic) {
      fail("{}: not a reel games file; `reel-chess generate` makes one, also from PGN",
           file_.name());
    }
    if (size_ < frame_bytes) fail("{}: the file is truncated within its header", file_.name());
    expect_version(file_.name() + ": the games file", header.version, current_version);
    return header.version;
  }

  // They agree with the file's size.
  Counts read_counts(bool has_plies) const {
    const auto counts =
        read_at<Counts>(has_plies ? size_ - frame_bytes + sizeof(Header) : sizeof(Header));
    const auto plausible = [](std::int64_t count) {
      return count >= 0 && count <= Games::max_positions;
    };
    if (!plausible(counts.games) || !plausible(counts.positions)) {
      fail(
          "{}: the file is truncated or damaged: it counts {} games and {} positions; the limit is "
          "{}",
          file_.name(), counts.games, counts.positions, Games::max_positions);
    }
    const std::int64_t expected =
        frame_bytes + counts.games * sizeof(std::int64_t) +
        counts.positions * (sizeof(PackedPosition) + (has_plies ? sizeof(Ply) : 0));
    if (size_ != expected) {
      fail(
          "{}: the file is truncated or damaged: {} games with {} positions take {} bytes, but it "
          "has {}",
          file_.name(), counts.games, counts.positions, expected, size_);
    }
    return counts;
  }

  void map() {
    void* start = mmap(nullptr, size_, PROT_READ, MAP_SHARED, fileno(file_.handle()), 0);
    if (start == MAP_FAILED)
      fail("{}: cannot map the file: {}", file_.name(), std::strerror(errno));
    bytes_ = {static_cast<std::byte*>(start),
              [size = size_](std::byte* all) { munmap(all, size); }};
  }

  // Version 1 has the ends of all games first; in 2 each game starts with its length.
  void add_game(Games& games, Counts counts, bool has_plies) const {
    const std::int64_t done = games.position_count();
    const std::int64_t words = games.game_count() * sizeof(std::int64_t);
    const std::int64_t word_at =
        has_plies ? sizeof(Header) + words + done * (sizeof(PackedPosition) + sizeof(Ply))
                  : sizeof(Header) + sizeof(Counts) + words;
    const std::uint64_t length = *mapped<std::uint64_t>(word_at) - (has_plies ? 0 : done);
    if (std::cmp_greater(length, counts.positions - done)) fail_to_add_up();
    const std::int64_t at = has_plies
                                ? word_at + sizeof length
                                : sizeof(Header) + sizeof(Counts) + counts.games * sizeof length +
                                      done * sizeof(PackedPosition);
    games.add({{bytes_, mapped<PackedPosition>(at)},
               has_plies ? mapped<Ply>(at + length * sizeof(PackedPosition)) : nullptr,
               0},
              std::int64_t(length));
  }

  [[noreturn]] void fail_to_add_up() const {
    fail("{}: the file is damaged: its games do not add up to its positions", file_.name());
  }

  void check_contents(const Games& games) const {
    Crc32c crc;
    crc.process_bytes(bytes_.get(), size_ - sizeof(std::uint32_t));
    if (crc.checksum() != read_at<std::uint32_t>(size_ - sizeof(std::uint32_t))) {
      fail("{}: the file is damaged: its checksum does not match", file_.name());
    }
    for (std::int64_t number = 0; number < games.position_count(); ++number) {
      try {
        check_ply(games.position(number), games.ply(number));
      } catch (const Error& cause) {
        fail("{}: the file is damaged: in position {}, {}", file_.name(), number, cause.what());
      }
    }
  }

  static constexpr std::int64_t frame_bytes =
      sizeof(Header) + sizeof(Counts) + sizeof(std::uint32_t);

  InputFile file_;
  std::int64_t size_;
  std::shared_ptr<std::byte> bytes_;
};

struct GamesWriter::File {
  AtomicFile file;
  Crc32c crc;

  explicit File(const std::filesystem::path& path) : file(path) {}
  void write(std::span<const std::byte> bytes) {
    crc.process_bytes(bytes.data(), bytes.size());
    file.write(bytes);
  }
};

GamesWriter::GamesWriter(const std::filesystem::path& path) : file_(std::make_unique<File>(path)) {
  file_->write(bytes_in(Header{games_magic, current_version}));
}

GamesWriter::~GamesWriter() = default;

void GamesWriter::add(std::span<const PackedPosition> positions, std::span<const Ply> plies) {
  const std::int64_t length = std::ssize(positions);
  if (std::max(games_ + 1, positions_ + length) > Games::max_positions) {
    fail("a games file holds at most {} games, and as many positions", Games::max_positions);
  }
  file_->write(bytes_in(length));
  file_->write(std::as_bytes(positions));
  for (std::int64_t i = 0; i < length; ++i)
    file_->write(bytes_in(i < std::ssize(plies) ? plies[i] : Ply()));
  ++games_;
  positions_ += length;
}

void GamesWriter::commit() {
  file_->write(bytes_in(Counts{games_, positions_}));
  file_->file.write(bytes_in(std::uint32_t{file_->crc.checksum()}));
  file_->file.commit();
}

bool is_games_file(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return false;
  std::array<char, games_magic.size()> start{};
  InputFile(path).read_some(std::as_writable_bytes(std::span(start)));
  return start == games_magic;
}

void Games::save(const std::filesystem::path& path) const {
  GamesWriter writer(path);
  for (std::int64_t number = 0; number < game_count(); ++number)
    writer.add(game(number), plies(number));
  writer.commit();
}

Games Games::load(const std::filesystem::path& path) { return GamesReader(path).read(); }

}  // namespace reel::chess
