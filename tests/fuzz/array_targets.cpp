// IDX, .npy, .npz, safetensors and games files. Where a format has a length or a checksum that a
// random change would hardly meet, the target can supply it.
#include <array>
#include <cstring>

#include <boost/crc.hpp>
#include <fmt/format.h>
#include <zip.h>

#include "reel/chess/policy.h"
#include "reel/data/arrays.h"
#include "reel/data/open.h"
#include "reel/io/safetensors.h"
#include "reel/kernels/tensors.h"

#include "formats/jobs.h"
#include "fuzz/target.h"

namespace reel::fuzz {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

// Bits of an input's first byte.
constexpr unsigned streams = 1;
constexpr unsigned as_classes = 2;
constexpr unsigned packs = 4;
constexpr unsigned as_it_is = 8;  // the input is one whole file
constexpr unsigned zips = 16;

constexpr std::string_view next_file = "\n--\n";

std::string with_choice(unsigned choice, const std::string& input) {
  return static_cast<char>(choice) + input;
}

std::string joined(const Inputs& files) {
  std::string all = files.front();
  for (std::size_t i = 1; i < files.size(); ++i) all.append(next_file).append(files[i]);
  return all;
}

// Training inputs and labels, and test inputs and labels, as far as there are any.
Inputs files_in(std::string_view input) {
  Inputs files;
  while (files.empty() || (!input.empty() && files.size() < 4)) {
    files.emplace_back(input.substr(0, input.find(next_file)));
    input.remove_prefix(std::min(files.back().size() + next_file.size(), input.size()));
  }
  return files;
}

template <class T>
std::string bytes_of(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

void use_arrays(const fs::path& path, unsigned choice, const fs::path& labels = {}) {
  if (choice & streams) {
    const StoredData data = open_arrays(path, {.labels = labels, .memory_bytes = 0});
    read_rows(*data.train);
    data.train->fingerprint();
    return;
  }
  DataOptions options{.read = {.labels = labels}};
  if (choice & as_classes) options.task = Task::classification;
  const TrainingData data = open_data(path, options);
  read_rows(*data.train);
  if (data.test) read_rows(*data.test);
}

void run_idx(std::string_view input, const TempFolder& scratch) {
  constexpr std::array names{"train-images-idx3-ubyte", "train-labels-idx1-ubyte",
                             "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"};
  const unsigned choice = take_choice(input);
  const Inputs files = files_in(input);
  for (std::size_t i = 0; i < files.size(); ++i) {
    scratch.write(names[i], choice & packs ? gzip(files[i]) : files[i]);
  }
  use_arrays(files.size() > 2 ? scratch.path() : scratch / names[0], choice);
}

Inputs idx_seeds(const TempFolder&) {
  const std::string images = "\0\0\x08\3\0\0\0\3\0\0\0\2\0\0\0\1abcdef"s;
  const std::string labels = "\0\0\x08\1\0\0\0\3\0\1\1"s;
  const std::string shorts = "\0\0\x0b\2\0\0\0\3\0\0\0\1\xff\xfe\0\1\0\2"s;
  const std::string floats = "\0\0\x0d\1\0\0\0\3\x3f\xc0\0\0\x40\0\0\0\0\0\0\0"s;
  return {with_choice(0, joined({images, labels, images, labels})),
          with_choice(packs, joined({shorts, floats})), with_choice(streams, shorts),
          with_choice(as_classes, joined({gzip(images), zstd(labels)}))};
}

// A file that starts with its header gets the bytes before it.
std::string npy_from(const std::string& file) {
  if (!file.starts_with('{')) return file;
  const auto length = static_cast<std::uint16_t>(std::min(file.find('\n'), file.size() - 1) + 1);
  return "\x93NUMPY\1\0"s + bytes_of(length) + file;
}

void write_npz(const fs::path& path, const Inputs& files, bool deflates) {
  constexpr std::array names{"x.npy", "y.npy", "x_test.npy", "y_test.npy"};
  zip_t* zip = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (std::size_t i = 0; i < files.size(); ++i) {
    zip_source_t* source = zip_source_buffer(zip, files[i].data(), files[i].size(), 0);
    zip_set_file_compression(zip, zip_file_add(zip, names[i], source, 0),
                             deflates ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
  }
  expect(zip_close(zip) == 0, "the archive is written");
}

void run_npy(std::string_view input, const TempFolder& scratch) {
  const unsigned choice = take_choice(input);
  if (choice & as_it_is) return use_arrays(scratch.write("all.npz", input), choice);
  Inputs files = files_in(input);
  std::ranges::transform(files, files.begin(), npy_from);
  if (choice & zips) {
    write_npz(scratch / "all.npz", files, choice & packs);
    use_arrays(scratch / "all.npz", choice);
    return;
  }
  const fs::path x = scratch.write("x.npy", choice & packs ? gzip(files[0]) : files[0]);
  load_npy(x);
  if (files.size() > 1) use_arrays(x, choice, scratch.write("y.npy", files[1]));
}

Inputs npy_seeds(const TempFolder& scratch) {
  const auto array = [](const char* descr, const char* order, const char* shape, std::string data) {
    return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n{}", descr, order,
                       shape, data);
  };
  const std::string x = array(">f2", "True", "2, 3", "<a=b>c<d=e>f");
  const std::string y = array("|b1", "False", "2L, 2L", "\1\0\0\1"s);
  const std::string images = array("|u1", "False", "2, 2, 2, 1", "abcdefgh");
  save_npy(scratch / "y.npy", Tensor::from<double>({0.5, 2}));
  write_npz(scratch / "stored.npz", {npy_from(x), npy_from(y)}, false);
  write_npz(scratch / "deflated.npz", {npy_from(x), npy_from(y)}, true);
  return {with_choice(0, joined({images, scratch.read("y.npy")})),
          with_choice(streams, joined({x, y})),
          with_choice(packs, array("<u8", "False", "", "abcdefgh")),
          with_choice(zips, joined({x, y, x, y})),
          with_choice(as_it_is | streams, scratch.read("stored.npz")),
          with_choice(as_it_is, scratch.read("deflated.npz"))};
}

// The header is the first line, unless the input is a whole file.
void run_safetensors(std::string_view input, const TempFolder& scratch) {
  const unsigned choice = take_choice(input);
  std::string start;
  if (!(choice & as_it_is)) {
    const std::string_view header = take_until(input, '\n');
    start = bytes_of<std::uint64_t>(header.size()).append(header);
  }
  const fs::path path = scratch.write("all.safetensors", start.append(input));
  const TensorFile file = load_safetensors(path);
  save_safetensors(scratch / "again", file);
  expect(load_safetensors(scratch / "again").metadata == file.metadata, "metadata reads back");
  use_arrays(path, choice);
}

Inputs safetensors_seeds(const TempFolder& scratch) {
  save_safetensors(scratch / "saved", {{{"x", ones({2, 2})}, {"y", arange(2)}}, {{"k", "v"}}});
  return {with_choice(as_it_is, scratch.read("saved")),
          with_choice(streams, R"({"X_train":{"dtype":"BF16","shape":[2,1],"data_offsets":[0,4]},)"
                               R"("y_train":{"dtype":"BOOL","shape":[2],"data_offsets":[4,6]},)"
                               R"("\ud83d\ude00":{"dtype":"F16","shape":[0],"data_offsets":[6,6]},)"
                               "\"__metadata__\":null}\nabcd\1\2")};
}

// The input lacks its checksum, unless it is a whole file.
void run_games(std::string_view input, const TempFolder& scratch) {
  const unsigned choice = take_choice(input);
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc;
  crc.process_bytes(input.data(), input.size());
  const std::string checksum = choice & as_it_is ? "" : bytes_of<std::uint32_t>(crc.checksum());
  const auto games = chess::Games::load(scratch.write("games", std::string(input) + checksum));
  const chess::LegalMoveDataset all(games.first_positions(4), chess::Planes::full);
  read_rows(all);
  read_rows(*all.packed());
  read_rows(chess::PlayedMoveDataset(all.games()));
  chess::split_by_game(games, 0.5, 0);
}

Inputs games_seeds(const TempFolder& scratch) {
  chess::Games games;
  for (const char* fen :
       {"r3k2r/1P6/8/3pP3/8/8/8/R3K2R w KQkq d6", "7k/8/8/8/8/2nq4/8/K1B5 b - -"}) {
    const auto position = chess::Position::from_fen(fen);
    games.add({{position.pack()}, {{position.legal_moves()[0], chess::Ply::Result::draw, 17}}});
    games.add({});
  }
  games.save(scratch / "games");
  const std::string file = scratch.read("games");
  return {with_choice(as_it_is, file), with_choice(0, file.substr(0, file.size() - 4)),
          with_choice(as_it_is, contents_of(samples::path_of("games-v1.bin")))};
}

}  // namespace

std::vector<Target> array_targets() {
  return {{"idx", run_idx, idx_seeds},
          {"npy", run_npy, npy_seeds},
          {"safetensors", run_safetensors, safetensors_seeds},
          {"games", run_games, games_seeds}};
}

}  // namespace reel::fuzz
