// Input past each limit of docs/reference/limits.md is refused, in a process that may map only 1
// GB, as under `ulimit -v`. Without --gtest_brief, the program shows how long each takes.
#include <fmt/format.h>
#include <sys/resource.h>

#include "reel/chess/network.h"
#include "reel/chess/pgn.h"
#include "reel/core/context.h"
#include "reel/data/arrays.h"
#include "reel/data/images.h"

#include "formats/sample_copy.h"
#include "support/compress.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::fails_with;

constexpr std::int64_t gib = 1 << 30;

std::string repeated(std::string_view text, std::int64_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

template <class T>
std::string bytes_of(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string npy(const std::string& shape) {
  const std::string header = "{'descr':'|u1','fortran_order':False,'shape':(" + shape + ")}";
  return "\x93NUMPY\2\0"s + bytes_of<std::uint32_t>(header.size()) + header;
}

std::string safetensors(const std::string& header) {
  return bytes_of<std::uint64_t>(header.size()) + header;
}

class Limits : public testing::SampleCopy {
 protected:
  Limits() {
    ::getrlimit(RLIMIT_AS, &before_);
    const rlimit cap{1'000'000'000, before_.rlim_max};
    if (REEL_CAPS_MEMORY) {
      EXPECT_EQ(::setrlimit(RLIMIT_AS, &cap), 0);
    }
  }
  ~Limits() override { ::setrlimit(RLIMIT_AS, &before_); }

  /// The zeros that follow `start` take no room on the disk.
  fs::path sparse(const char* name, const std::string& start, std::int64_t zeros) const {
    fs::resize_file(folder.write(name, start), start.size() + zeros);
    return folder / name;
  }

  auto opening(const char* name, const std::string& contents) const {
    return [path = folder.write(name, contents)] { open_data(path); };
  }
  auto reading_pgn(const std::string& contents) const {
    return [path = folder.write("a.pgn", contents)] { chess::read_pgn(path); };
  }
  static auto building(const std::string& text, const Shape& input = {1, 8, 8}) {
    return [=] { nn::build_model({text, input}, {}, chess::words()); };
  }

 private:
  Context context_{{.threads = 1}};  // each thread maps a stack and an arena
  rlimit before_{};
};

TEST_F(Limits, OfLines) {
  EXPECT_THAT(opening("a.csv", std::string(17 << 20, 'a')), fails_with("a.csv:1", "16 MiB"));
  EXPECT_THAT(reading_pgn(std::string(17 << 20, ' ')), fails_with("a.pgn:1", "16 MiB"));
}

TEST_F(Limits, OfTextInGzip) {
  const std::string bomb = repeated(testing::gzip(repeated("1,0\n", 1 << 18)), 4096);
  EXPECT_THAT(opening("a.csv.gz", bomb), fails_with("a.csv.gz", "200 times"));
}

TEST_F(Limits, OfTextInZstd) {
  const std::string bomb = repeated(testing::zstd(repeated("1. e4 *\n", 1 << 17)), 4096);
  EXPECT_THAT(reading_pgn(bomb), fails_with("a.pgn", "200 times"));
  EXPECT_THAT(reading_pgn("\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00*"s), fails_with("above 27"));
}

TEST_F(Limits, OfTables) {
  EXPECT_THAT([&] { open_data(sparse("a.csv", "a,b\n", 2 * gib)); }, fails_with("a.csv", "2.0"));
  EXPECT_THAT(opening("a.csv", repeated("1,", 100'001)), fails_with("100000 columns"));
  EXPECT_THAT(opening("a.csv", "a,b\n1,2\n3,4" + repeated(",", 100'001) + "5\n"),
              fails_with("a.csv:3", "100000 columns"));
  std::string classes = "x,y\n";
  for (int row = 0; row < 30'003; ++row) classes += fmt::format("{},c{}\n", row % 7, row / 3);
  EXPECT_THAT(opening("a.csv", classes), fails_with("10001 classes"));
}

TEST_F(Limits, OfPgnAndFen) {
  EXPECT_THAT(reading_pgn("1. e4 " + std::string(1 << 20, '(')), fails_with("limit of 1000"));
  EXPECT_THAT(reading_pgn("1. e4 " + std::string(1 << 20, 'e')), fails_with("255 bytes"));
  EXPECT_THAT(reading_pgn(repeated("Nf3 Nf6 Ng1 Ng8\n", 50'000)), fails_with("20000 plies"));
  EXPECT_THAT([] { chess::Position::from_fen(std::string(1 << 20, '8')); }, fails_with("255"));
}

// If each of these tags led to a search of the rest of the line, it would take many minutes.
TEST_F(Limits, ALineOfPgnIsReadInLinearTime) {
  const std::string text = "1. e4 (" + repeated("[A \"", 300'000) + ") e5 *";
  EXPECT_EQ(chess::read_pgn(folder.write("a.pgn", text)).games.position_count(), 2);
}

TEST_F(Limits, OfArrays) {
  EXPECT_THAT(opening("a.npy", npy(repeated("1,", 9))), fails_with("a.npy", "8 dimensions"));
  EXPECT_THAT(opening("a.npy", npy(repeated("65536,", 4))), fails_with("too many elements"));
  EXPECT_THAT(opening("a.npy", npy(repeated(" ", 1 << 16))), fails_with("limit is 65536"));
  EXPECT_THAT(opening("a.npy", npy("4000000000,")), fails_with("a.npy", "truncated"));
  EXPECT_THAT(opening("a.npy", testing::gzip(npy("4000000000,"))), fails_with("200 times"));
  EXPECT_THAT(opening("a.idx", "\0\0\x08\3"s + repeated("\xff", 12)), fails_with("too many"));
}

TEST_F(Limits, OfImages) {
  const auto jpeg_of = [&](const std::string& sides) {
    const std::string frame = "\xff\xd8\xff\xc0\0\x0b\x08"s + sides + "\1\1\x11\0"s;
    const fs::path path = folder.write("a.jpg", frame + "\xff\xda\0\x08\1\1\0\0\x3f\0"s);
    return [path] { load_image(path); };
  };
  EXPECT_THAT(jpeg_of("\xf0\xf0\xf0\xf0"), fails_with("a.jpg", "134217728 in all"));
  EXPECT_THAT(jpeg_of("\x20\x20\x20\x20"), fails_with("a.jpg", "cannot hold"));
}

TEST_F(Limits, OfSafetensors) {
  const fs::path huge = sparse("a.safetensors", bytes_of<std::uint64_t>(2 * gib) + '{', 2 * gib);
  EXPECT_THAT([&] { load_safetensors(huge); }, fails_with("limit is 100000000"));
  for (const char* inner : {"[", "{},"}) {
    EXPECT_THAT(opening("a.safetensors", safetensors(R"({"a":{"b":[)" + repeated(inner, 1 << 20))),
                fails_with("a.safetensors", "nested deeper"));
  }
  EXPECT_THAT(opening("a.safetensors", safetensors(R"({"a":{"b":[)" + repeated("0,", 1 << 20))),
              fails_with("limit of 100000 values"));
}

TEST_F(Limits, OfNestingInJson) {
  const std::string deep = repeated("[", 1 << 20) + repeated("]", 1 << 20);
  const auto is_too_deep = fails_with("nested deeper than the limit of 16");
  EXPECT_THAT([&] { load_model(changed("model-v1.safetensors", "class_names", deep)); },
              is_too_deep);
  EXPECT_THAT([&] { target_scale({{"table", deep}}); }, is_too_deep);
  EXPECT_THAT(resuming(changed("checkpoint-v1.safetensors", "history", deep)), is_too_deep);
  EXPECT_THAT(sweeping_with(1, "\"grid\"", deep), is_too_deep);
}

TEST_F(Limits, OfValuesInJson) {
  EXPECT_THAT([] { target_scale({{"table", "[" + repeated("{},{},{},{},", 3'000'000)}}); },
              fails_with("limit of 10000000 values"));
}

TEST_F(Limits, OfAHistory) {
  std::string history = R"({"version":1,"series":[)";
  for (int name = 0; name <= 10'000; ++name) {
    history += fmt::format(R"({{"name":"{}","steps":[0],"values":["0"]}},)", name);
  }
  EXPECT_THAT([&] { Observer().restore(history + "0]}"); }, fails_with("10000 names"));
}

TEST_F(Limits, OfAJournal) {
  const std::string settings = repeated(R"({"name":"a","value":""},)", 1000);
  EXPECT_THAT(sweeping_with(1, "\"settings\":[", "\"settings\":[" + settings),
              fails_with("000001.json", "1000 settings"));
  EXPECT_THAT(sweeping_with(1, "\"repeats\":1", "\"repeats\":100000"),
              fails_with("000004.json", "200000 runs"));
  const auto sweeping = sweeping_with(1, "{", "{");
  sparse("sweep/journal/000002.json", "{", 2 * gib);
  EXPECT_THAT(sweeping, fails_with("000002.json", "the limit is 64"));
}

TEST_F(Limits, OfDescriptions) {
  EXPECT_THAT(building(repeated("relu ", 1 << 20)), fails_with("65536"));
  EXPECT_THAT(building("9999*[9999*[9999*[relu]]]"), fails_with("10000 layers"));
  EXPECT_THAT(building(repeated("[", 60'000)), fails_with("32 deep"));
  EXPECT_THAT(building("flatten 100*[linear(16000)]"), fails_with("4294967296 parameters"));
  EXPECT_THAT(building("relu", {1 << 20, 1 << 20}), fails_with("1073741824 numbers"));
  EXPECT_THAT(building("conv(1, padding=1000000)"), fails_with("1073741824 numbers"));
  EXPECT_THAT(building("2000*[sight] typo"), fails_with("'typo'"));  // each has a table of 1 MiB
}

TEST_F(Limits, OfGames) {
  const auto loading = [&](std::int64_t games, std::int64_t positions) {
    const std::string header = "reel games\n\0\1\0\0\0"s + bytes_of(games) + bytes_of(positions);
    return [path = sparse("games", header, 8 * games + 32 * positions + 4)] {
      chess::Games::load(path);
    };
  };
  EXPECT_THAT(loading(0, 1'000'000'001), fails_with("games", "limit is 1000000000"));
  if (REEL_CAPS_MEMORY) {
    EXPECT_THAT(loading(100'000'000, 0), fails_with("games", "memory is left"));
  }
}

TEST_F(Limits, WhatMemoryCannotHoldStreamsOrIsNamed) {
  if (!REEL_CAPS_MEMORY) GTEST_SKIP() << "a sanitizer maps terabytes";
  const fs::path array = sparse("a.npy", npy("2097152,1024"), 2 * gib);
  EXPECT_FALSE(open_arrays(array).train->in_memory());
  EXPECT_THAT([&] { load_npy(array); }, fails_with("a.npy", "memory is left"));
  const std::string header =
      R"({"a":{"dtype":"U8","shape":[2147483648],"data_offsets":[0,2147483648]}})";
  EXPECT_THAT([&] { load_safetensors(sparse("weights", safetensors(header), 2 * gib)); },
              fails_with("weights", "memory is left"));
}

TEST_F(Limits, ATableWhoseInputsWouldNotFitIsNamed) {
  const Context small({.threads = 1, .memory_limit = 1 << 20});
  std::string text;
  for (int row = 0; row < 2000; ++row) {
    for (int column = 0; column < 250; ++column) text += fmt::format("{}.5,", row % 7);
    text += row % 2 == 0 ? "a\n" : "b\n";
  }
  EXPECT_THAT(opening("a.csv", text), fails_with("a.csv", "250 inputs a row", "memory is left"));
}

}  // namespace
}  // namespace reel
