#include <thread>

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "reel/chess/pgn.h"
#include "reel/core/random.h"
#include "reel/io/atomic_file.h"
#include "reel/io/decompress.h"

#include "support/compress.h"
#include "support/errors.h"
#include "support/file_size_limit.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using testing::fails_with;
using testing::FileSizeLimit;
using testing::TempFolder;
using namespace std::string_literals;

std::int64_t count_files(const TempFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), fs::directory_iterator());
}

TEST(AtomicFile, ShowsNothingBeforeTheCommit) {
  const TempFolder folder;
  AtomicFile file(folder.write("a", "old"));
  file.write("new ");
  file.write("text");
  EXPECT_EQ(folder.read("a"), "old");
  file.commit();
  EXPECT_EQ(folder.read("a"), "new text");
  EXPECT_EQ(count_files(folder), 1);
}

TEST(AtomicFile, AFailedWriteIsReportedAndLeavesTheOldFile) {
  const TempFolder folder;
  const fs::path path = folder.write("model", "old");
  const auto write_too_much = [&] {
    const FileSizeLimit limit(100);
    write_file(path, std::string(1000, 'x'));
  };
  EXPECT_THAT(write_too_much, fails_with("cannot write", path.string(), "too large"));
  EXPECT_EQ(folder.read("model"), "old");
  EXPECT_EQ(count_files(folder), 1);
}

TEST(AtomicFile, WritesALargeFileWholeOrNotAtAll) {
  const TempFolder folder;
  std::string text((17 << 20) + 5, ' ');
  for (std::size_t i = 0; i < text.size(); i += 1001) text[i] = static_cast<char>(i);
  write_file(folder / "a", text);
  const auto write_too_much = [&] {
    const FileSizeLimit limit((9 << 20) + 3);
    write_file(folder / "a", text);
  };
  EXPECT_THAT(write_too_much, fails_with("cannot write", "too large"));
  EXPECT_TRUE(folder.read("a") == text);
}

TEST(AtomicFile, OnlyItsOwnAbandonedWritesAreRemoved) {
  const TempFolder folder;
  for (const char* name : {".a.123-0.tmp", ".a.b.123-0.tmp", ".a.lock", "a"})
    folder.write(name, "");
  remove_abandoned_writes(folder / "a");
  EXPECT_FALSE(fs::exists(folder / ".a.123-0.tmp"));
  EXPECT_EQ(count_files(folder), 3);
}

TEST(AtomicFile, TwoWritersDoNotMix) {
  const TempFolder folder;
  AtomicFile first(folder / "a");
  first.write("first");
  write_file(folder / "a", "the second");
  first.commit();
  EXPECT_EQ(folder.read("a"), "first");
}

TEST(AtomicFile, KeepsLinksAndPermissions) {
  const TempFolder folder;
  const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("real", "old"), private_file);
  fs::create_symlink("real", folder / "link");
  write_file(folder / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(folder.read("real"), "new");
  EXPECT_EQ(fs::status(folder / "real").permissions(), private_file);
}

TEST(AtomicFile, RefusesWhatIsNoPlaceForAFile) {
  const TempFolder folder;
  ASSERT_EQ(::mkfifo((folder / "fifo").c_str(), 0600), 0);
  EXPECT_THAT([&] { write_file(folder / "fifo", ""); }, fails_with("not a regular file"));
  EXPECT_THAT([&] { write_file(folder.path(), ""); }, fails_with("is a folder"));
  EXPECT_THAT([&] { write_file(folder / "no/a", ""); }, fails_with("no/a", "No such file"));
  EXPECT_THAT([] { write_file("", ""); }, fails_with("empty name"));
}

std::string read_all(const fs::path& path) {
  const auto stream = open_decompressed(path);
  std::string text;
  std::array<char, 1000> buffer{};
  while (const std::int64_t count = stream->read(buffer)) text.append(buffer.data(), count);
  return text;
}

std::string random_text(std::int64_t size, int alphabet) {
  RandomSequence random(RandomStream(0));
  std::string text(size, ' ');
  for (char& c : text) c = static_cast<char>('a' + random.below(alphabet));
  return text;
}

class Archive : public ::testing::TestWithParam<std::string> {
 protected:
  static std::string compress(const std::string& text) {
    return GetParam() == "gzip" ? testing::gzip(text) : testing::zstd(text);
  }

  TempFolder folder;
};

INSTANTIATE_TEST_SUITE_P(, Archive, ::testing::Values("gzip", "zstd"));

TEST_P(Archive, IsReadWholeAlsoWhenJoined) {
  const std::string text = random_text(400'000, 26);
  EXPECT_TRUE(read_all(folder.write("a", compress(text))) == text);
  EXPECT_TRUE(read_all(folder.write("a", compress(text) + compress("") + compress("end"))) ==
              text + "end");
}

TEST_P(Archive, EveryCutIsAnError) {
  const std::string first = compress(random_text(60, 256));  // stored, not compressed
  const std::string both = first + compress(random_text(300, 4));
  for (std::size_t size = 4; size < both.size(); ++size) {
    if (size == first.size()) continue;
    EXPECT_THAT([&] { read_all(folder.write("cut", both.substr(0, size))); },
                fails_with("cut", GetParam(), "truncated"))
        << size;
  }
}

TEST_P(Archive, HoldsPgnThatComesThroughAPipe) {
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  const std::jthread writer([&] { folder.write("pipe", compress("1. e4 e5 2. Nf3 *")); });
  EXPECT_EQ(chess::read_pgn(folder / "pipe").games.position_count(), 3);
}

TEST(Decompress, TakesZstdThatStartsWithASkippableFrame) {
  const TempFolder folder;
  const std::string skippable = "\x50\x2a\x4d\x18\4\0\0\0size"s;
  const std::string stored = "\x28\xb5\x2f\xfd\x20\2\x11\0\0hi"s;
  EXPECT_EQ(read_all(folder.write("a", skippable + stored)), "hi");
}

TEST(Decompress, PassesPlainFilesAndNamesOtherArchives) {
  const TempFolder folder;
  EXPECT_EQ(read_all(folder.write("plain.gz", "text")), "text");
  EXPECT_EQ(read_all(folder.write("empty", "")), "");
  EXPECT_THAT([&] { read_all(folder.write("a", "PK\3\4....")); }, fails_with("this is zip"));
  EXPECT_THAT([&] { read_all(folder.write("a", "BZh91AY")); }, fails_with("bzip2", "unpack"));
  EXPECT_THAT([&] { read_all(folder.write("a", "\3757zXZ")); }, fails_with("this is xz"));
}

}  // namespace
}  // namespace reel
