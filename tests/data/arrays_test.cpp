#include "reel/data/arrays.h"

#include <cmath>
#include <map>

#include <gtest/gtest.h>
#include <zip.h>

#include "reel/core/context.h"
#include "reel/data/open.h"
#include "reel/io/safetensors.h"

#include "data/all_rows.h"
#include "support/compress.h"
#include "support/errors.h"
#include "support/temp_folder.h"
#include "support/tensors.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::all_rows;
using testing::counting;
using ::testing::ElementsAre;
using testing::fails_with;
using testing::floats;
using testing::gzip;
using ::testing::IsEmpty;
using Targets = ArrayOptions::Targets;
using Integers = std::vector<std::int64_t>;

template <class T>
std::string bytes_of(const std::vector<T>& values, bool big_endian = false) {
  std::string bytes;
  for (const T& value : values) {
    std::string one(reinterpret_cast<const char*>(&value), sizeof value);
    if (big_endian) std::ranges::reverse(one);
    bytes += one;
  }
  return bytes;
}

std::string npy_with_header(const std::string& header, const std::string& data = "") {
  return "\x93NUMPY\1\0"s + bytes_of<std::uint16_t>({std::uint16_t(header.size())}) + header + data;
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                const std::string& fortran = "False") {
  return npy_with_header(
      "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': (" + shape + "), }\n",
      data);
}

std::string idx(const std::vector<std::uint32_t>& shape, const std::string& data) {
  return "\0\0\x08"s + static_cast<char>(shape.size()) + bytes_of(shape, true) + data;
}

class Arrays : public ::testing::Test {
 protected:
  fs::path saved(const std::string& name, const Tensor& tensor) const {
    save_npy(folder / name, tensor);
    return folder / name;
  }

  std::string as_npy(const Tensor& tensor) const {
    saved("scratch.npy", tensor);
    return folder.read("scratch.npy");
  }

  fs::path npz(const std::map<std::string, std::string>& arrays, int method) const {
    zip_t* zip = zip_open((folder / "set.npz").c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, bytes] : arrays) {
      zip_source_t* source = zip_source_buffer(zip, bytes.data(), bytes.size(), 0);
      zip_set_file_compression(zip, zip_file_add(zip, (name + ".npy").c_str(), source, 0), method,
                               0);
    }
    EXPECT_EQ(zip_close(zip), 0);
    return folder / "set.npz";
  }

  StoredData labelled(const Tensor& y, ArrayOptions options = {}) const {
    options.labels = saved("y.npy", y);
    return open_arrays(saved("x.npy", counting({y.size(0), 2})), options);
  }

  auto opening(const std::string& name, const std::string& contents) const {
    return [path = folder.write(name, contents)] { open_arrays(path); };
  }

  testing::TempFolder folder;
};

TEST_F(Arrays, AStreamedArchiveThatChangesIsNamed) {
  const fs::path file = npz({{"x", as_npy(counting({100, 4}))}}, ZIP_CM_STORE);
  fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  const StoredData streamed = open_arrays(file, {.memory_bytes = 0});
  folder.write("set.npz", folder.read("set.npz").replace(500, 4, "zero"));
  EXPECT_THAT([&] { all_rows(*streamed.train); }, fails_with("set.npz", "has changed"));
}

TEST_F(Arrays, NpyOfAnyTypeAndOrderIsTheSameMatrix) {
  const std::vector<std::uint16_t> halves = {0, 0x3c00, 0x4000, 0x4200, 0x4400, 0x4500};
  for (const std::string& contents : {
           npy("<f4", "2, 3", bytes_of<float>({0, 1, 2, 3, 4, 5})),
           npy(">f8", "2, 3", bytes_of<double>({0, 3, 1, 4, 2, 5}, true), "True"),
           npy(">f2", "2L, 3L", bytes_of(halves, true)),
           npy("|i1", "2, 3,", bytes_of<std::int8_t>({0, 1, 2, 3, 4, 5})),
           npy(">i2", "2, 3", bytes_of<std::int16_t>({0, 1, 2, 3, 4, 5}, true)),
           npy("=u4", "2, 3", bytes_of<std::uint32_t>({0, 3, 1, 4, 2, 5}), "True"),
           gzip(npy("<u8", "2, 3", bytes_of<std::uint64_t>({0, 3, 1, 4, 2, 5}), "True")),
           npy_with_header(R"({"shape":(2,3),"fortran_order":False,"descr":"<i4"})",
                           bytes_of<std::int32_t>({0, 1, 2, 3, 4, 5})),
       }) {
    const fs::path path = folder.write("matrix", contents);
    EXPECT_TRUE(holds_arrays(path));
    for (const Tensor& x : {load_npy(path), all_rows(*open_arrays(path).train).x,
                            all_rows(*open_arrays(path, {.memory_bytes = 0}).train).x}) {
      EXPECT_EQ(x.shape(), (Shape{2, 3}));
      EXPECT_THAT(x.to_vector(), ElementsAre(0, 1, 2, 3, 4, 5)) << contents;
    }
  }
}

TEST_F(Arrays, FortranOrderOfThreeDimensions) {
  const Tensor x = counting({4, 3, 2});
  const std::string reversed = bytes_of(x.permute({2, 1, 0}).to_vector());
  const fs::path path = folder.write("x.npy", npy("<f4", "4, 3, 2", reversed, "True"));
  for (const std::int64_t memory : {0, 1000}) {
    EXPECT_EQ(all_rows(*open_arrays(path, {.memory_bytes = memory}).train).x.to_vector(),
              x.to_vector());
  }
}

TEST_F(Arrays, SavedNpyLoadsAgain) {
  EXPECT_EQ(as_npy(floats({7})),
            npy_with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }" +
                                std::string(60, ' ') + "\n",
                            bytes_of<float>({7})));
  for (const Tensor& tensor :
       {counting<double>({2, 3}).transpose(0, 1), counting<std::uint8_t>({}), counting({0, 3}),
        counting<std::int64_t>({4}), Tensor::from(std::vector{true, false})}) {
    const Tensor loaded = load_npy(saved("tensor.npy", tensor));
    EXPECT_EQ(loaded.dtype(), tensor.dtype());
    EXPECT_EQ(loaded.shape(), tensor.shape());
    EXPECT_EQ(loaded.to_vector(), tensor.to_vector());
  }
}

TEST_F(Arrays, BytesAreScaledAndImagesGetChannelsFirst) {
  const auto inputs = [&](const Tensor& x, const ArrayOptions& options = {}) {
    return all_rows(*open_arrays(saved("x.npy", x), options).train).x;
  };
  const Tensor grey = inputs(counting<std::uint8_t>({4, 8, 8}));
  EXPECT_EQ(grey.shape(), (Shape{4, 1, 8, 8}));
  const std::vector<float> levels = grey.to_vector();
  for (int level = 0; level < 256; ++level) EXPECT_EQ(levels[level], float(level) / 255);

  const Tensor colour = counting({2, 5, 6, 3});
  EXPECT_EQ(inputs(colour).shape(), (Shape{2, 3, 5, 6}));
  EXPECT_EQ(inputs(colour).to_vector(), colour.permute({0, 3, 1, 2}).to_vector());
  EXPECT_EQ(inputs(colour, {.channels_last = false}).shape(), colour.shape());
  EXPECT_EQ(inputs(counting({2, 3, 4, 4})).shape(), (Shape{2, 3, 4, 4}));
  EXPECT_EQ(inputs(counting({2, 4, 4, 3})).shape(), (Shape{2, 3, 4, 4}));
  EXPECT_EQ(inputs(counting({5})).shape(), (Shape{5, 1}));
  EXPECT_THAT([&] { inputs(counting({2, 3, 9, 3})); }, fails_with("x.npy", "[N, H, W, C]"));
}

TEST_F(Arrays, ClassesAreIntegersWholeFloatsOrOneHot) {
  for (const Tensor& y : {Tensor::from(Integers{1, -1, 0, 1}), floats({1, -1, -0.0F, 1}, {4, 1})}) {
    const StoredData data = labelled(y);
    EXPECT_THAT(data.class_names, ElementsAre("-1", "0", "1"));
    EXPECT_THAT(all_rows(*data.train).y.to_vector(), ElementsAre(2, 0, 1, 2));
    EXPECT_EQ(data.train->class_of(1), 0);
  }
  const StoredData one_hot = labelled(floats({0, 0, 1, 1, 0, 0}, {2, 3}));
  EXPECT_THAT(one_hot.class_names, ElementsAre("0", "1", "2"));
  EXPECT_THAT(all_rows(*one_hot.train).y.to_vector(), ElementsAre(2, 0));
  EXPECT_THAT(labelled(Tensor::from(Integers{INT64_MAX, INT64_MAX - 1})).class_names,
              ElementsAre("9223372036854775806", "9223372036854775807"));
}

TEST_F(Arrays, ClassesFollowThoseOfAModel) {
  const Tensor y = Tensor::from(Integers{7, 5});
  const StoredData data = labelled(y, {.class_names = {"7.0", "6", "5"}});
  EXPECT_EQ(data.class_names.size(), 3);
  EXPECT_THAT(all_rows(*data.train).y.to_vector(), ElementsAre(0, 2));
  EXPECT_THAT([&] { labelled(y, {.class_names = {"5", "6"}}); },
              fails_with("y.npy", "'7'", "'5', '6'"));
}

TEST_F(Arrays, OtherLabelsAreValues) {
  const StoredData data = labelled(floats({1, 2.5}));
  EXPECT_THAT(data.class_names, IsEmpty());
  EXPECT_EQ(all_rows(*data.train).y.shape(), (Shape{2, 1}));
  EXPECT_THAT(all_rows(*data.train).y.to_vector(), ElementsAre(1, 2.5));
  EXPECT_THAT(labelled(counting<std::int64_t>({100})).class_names, IsEmpty());  // none recurs
  EXPECT_THAT(labelled(floats({1, 1, 0, 1}, {2, 2})).class_names, IsEmpty());
  EXPECT_THAT(all_rows(*labelled(counting<std::uint8_t>({2}), {.targets = Targets::values}).train)
                  .y.to_vector(),
              ElementsAre(0, 1));
  EXPECT_FALSE(all_rows(*labelled(floats({1}), {.targets = Targets::none}).train).y.defined());
  EXPECT_THAT([&] { labelled(floats({1, 2.5}), {.targets = Targets::classes}); },
              fails_with("y.npy", "row 1 holds 2.5"));
  EXPECT_THAT([&] { labelled(floats({1, NAN})); }, fails_with("y.npy", "row 1 is nan"));
}

TEST_F(Arrays, NpzAndSafetensorsAreReadByName) {
  const Tensor x = counting({3, 2});
  const Tensor y = Tensor::from(Integers{4, 6, 4});
  const auto expect_pair = [&](const Dataset& data) {
    EXPECT_EQ(all_rows(data).x.to_vector(), x.to_vector());
    EXPECT_THAT(all_rows(data).y.to_vector(), ElementsAre(0, 1, 0));
  };
  for (const int method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    const std::string text = npy("<U1", "1,", "a\0\0\0"s);
    expect_pair(
        *open_arrays(npz({{"X", as_npy(x)}, {"y", as_npy(y)}, {"names", text}}, method)).train);
  }
  save_safetensors(folder / "set", {{{"x_train", x},
                                     {"y_train", y},
                                     {"Xtest", floats({8, 9}, {1, 2})},
                                     {"Ytest", Tensor::from(Integers{9})}}});
  const StoredData data = open_arrays(folder / "set");
  expect_pair(*data.train);
  EXPECT_THAT(data.class_names, ElementsAre("4", "6", "9"));
  EXPECT_THAT(all_rows(*data.test).x.to_vector(), ElementsAre(8, 9));
  EXPECT_EQ(data.test->class_of(0), 2);
  EXPECT_THAT([&] { open_arrays(npz({{"a", as_npy(x)}, {"b", as_npy(y)}}, ZIP_CM_STORE)); },
              fails_with("set.npz", "x and y", "'a', 'b'"));
}

TEST_F(Arrays, NeitherOfTwoArraysOfOneNameIsPreferred) {
  const std::string x = as_npy(counting({2, 2}));
  EXPECT_THAT([&] { open_arrays(npz({{"old/x", x}, {"new/x", x}}, ZIP_CM_STORE)); },
              fails_with("set.npz", "two arrays called 'x'"));
}

TEST_F(Arrays, IdxFilesArePairedInTheirFolder) {
  folder.write("train-images-idx3-ubyte.gz", gzip(idx({2, 1, 2}, "\0\xff\xff\0"s)));
  folder.write("train-labels.idx1-ubyte", idx({2}, "\3\1"));
  folder.write("train-labels.idx1-ubyte.gz", gzip(idx({2}, "\3\1")));
  folder.write("T10K images", idx({2, 1, 2}, "\xff\xff\0\0"s));
  folder.write("T10K answers", gzip(idx({2}, "\1\1")));
  folder.write("README", "digits");
  ASSERT_TRUE(holds_arrays(folder.path()));
  EXPECT_FALSE(holds_arrays(folder / "README"));
  const StoredData data = open_arrays(folder.path());
  EXPECT_EQ(all_rows(*data.train).x.shape(), (Shape{2, 1, 1, 2}));
  EXPECT_THAT(all_rows(*data.train).x.to_vector(), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(all_rows(*data.train).y.to_vector(), ElementsAre(1, 0));
  EXPECT_THAT(all_rows(*data.test).x.to_vector(), ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(all_rows(*data.test).y.to_vector(), ElementsAre(0, 0));

  folder.write("more", idx({1, 1, 2}, "ab"));
  EXPECT_THAT([&] { open_arrays(folder.path()); }, fails_with("cannot tell", "'more'"));
}

TEST_F(Arrays, MnistMiniIsStoredByColumns) {
  std::string bytes(12 * 72, '\0');
  bytes[11 * 72 + 6] = '\x5f';  // the top two pixels of the second column
  const auto [x, y] = all_rows(*open_arrays(folder.write("MNIST_mini.dat", bytes)).train);
  ASSERT_EQ(x.shape(), (Shape{12, 1, 12, 12}));
  EXPECT_EQ(x.to_vector()[11 * 144 + 1], 5.0F / 15);
  EXPECT_EQ(x.to_vector()[11 * 144 + 13], 1);
  EXPECT_THAT(y.to_vector(), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1));
  EXPECT_THAT(opening("MNIST_mini.dat", bytes + "x"), fails_with("MNIST_mini.dat", "truncated"));
}

TEST_F(Arrays, DataOfTenTimesTheLimitStreamsWithTheSameValues) {
  const Tensor x = counting({2560, 64});
  const Tensor y = counting({2560, 2});
  save_safetensors(folder / "set.safetensors", {{{"x", x}, {"y", y}}});
  const ArrayOptions labels{.labels = saved("y.npy", y)};
  for (const fs::path& path : {saved("x.npy", x), folder / "set.safetensors",
                               npz({{"x", as_npy(x)}, {"y", as_npy(y)}}, ZIP_CM_STORE)}) {
    const ArrayOptions options = path.extension() == ".npy" ? labels : ArrayOptions();
    const StoredData whole = open_arrays(path, options);
    EXPECT_TRUE(whole.train->in_memory());

    const Context small({.memory_limit = 65'536});
    const StoredData streamed = open_arrays(path, options);
    EXPECT_FALSE(streamed.train->in_memory());
    EXPECT_EQ(streamed.train->fingerprint(), whole.train->fingerprint());
    const Loader loader(*streamed.train, {.batch_size = 32, .shuffle = true, .workers = 2});
    const Epoch epoch = loader.epoch(0);
    for (std::int64_t i = 0; i < epoch.size(); ++i) {
      const Batch expected = whole.train->batch(epoch.rows(i));
      const Batch batch = epoch[i];
      ASSERT_EQ(batch.x.to_vector(), expected.x.to_vector());
      ASSERT_EQ(batch.y.to_vector(), expected.y.to_vector());
    }
  }
  const fs::path packed = npz({{"x", as_npy(x)}}, ZIP_CM_DEFLATE);
  const Context small({.memory_limit = 65'536});
  EXPECT_THAT([&] { open_arrays(packed); }, fails_with("set.npz", "uncompressed"));
}

TEST_F(Arrays, OneChangedNumberChangesTheFingerprint) {
  const Tensor x = counting({1000, 50});
  const std::uint64_t before = open_arrays(saved("x.npy", x)).train->fingerprint();
  x.data<float>()[31'415] = 0;
  EXPECT_NE(open_arrays(saved("x.npy", x)).train->fingerprint(), before);
  EXPECT_NE(labelled(floats({0, 1, 1})).train->fingerprint(),
            labelled(floats({0, 1, 0})).train->fingerprint());
}

TEST_F(Arrays, AFileThatShrinksWhileItStreamsIsNamed) {
  const StoredData data = open_arrays(saved("x.npy", counting({100, 4})), {.memory_bytes = 0});
  fs::resize_file(folder / "x.npy", 500);
  EXPECT_THAT([&] { all_rows(*data.train, {.workers = 2}); }, fails_with("x.npy", "truncated"));
}

TEST_F(Arrays, BadFilesAreRefusedByNameBeforeAnyLargeAllocation) {
  Context context;
  const std::string huge = npy("<f8", "1000000000, 1000", "");
  EXPECT_THAT(opening("a.npy", huge), fails_with("a.npy", "truncated"));
  EXPECT_THAT(opening("a.npy", gzip(huge)), fails_with("a.npy", "bomb"));
  EXPECT_THAT(opening("a.npy", npy("<f8", "9999999999, 9999999999", "")),
              fails_with("a.npy", "too many"));
  EXPECT_THAT(opening("a.npy", npy("<f8", "-1,", "")), fails_with("a.npy", "negative"));
  EXPECT_THAT(opening("a.npy", npy("<f8", "999999999999, 0", "")), fails_with("a.npy", "rows"));
  EXPECT_THAT(opening("a.npy", npy("|u1", "1,", "ab")), fails_with("a.npy", "too long"));
  EXPECT_THAT(opening("a.npy", npy("|O", "1,", "")), fails_with("a.npy", "pickled"));
  EXPECT_THAT(opening("a.npy", npy("<c8", "1,", "12345678")), fails_with("a.npy", "'<c8'"));
  EXPECT_THAT(opening("a.npy", npy_with_header("{'descr': [('a', '<i4')]")), fails_with("record"));
  EXPECT_THAT(opening("a.npy", npy_with_header("{'shape': (")), fails_with("a.npy", "damaged"));
  EXPECT_THAT(opening("a.npy", "\x93NUMPY\2\0\xff\xff\xff\xff"s), fails_with("a.npy", "limit"));
  EXPECT_THAT(opening("a.npy", "\x93NUMPY\4\0"s), fails_with("a.npy", "version 4"));
  EXPECT_THAT(opening("a.npy", "1,2,3"), fails_with("a.npy", "starts with '1,2,3'"));
  EXPECT_THAT(opening("b", idx({4'000'000'000, 28, 28}, "")), fails_with("/b:", "truncated"));
  EXPECT_THAT(opening("b", gzip(idx({4'000'000'000, 28, 28}, ""))), fails_with("/b:", "bomb"));
  EXPECT_THAT(opening("b", gzip(idx({2, 2}, "abc"))), fails_with("/b:", "truncated"));
  EXPECT_THAT(opening("b", gzip(idx({2, 2}, "abcde"))), fails_with("/b:", "too long"));
  EXPECT_THAT([&] { open_arrays(npz({{"x", huge}}, ZIP_CM_DEFLATE)); },
              fails_with("set.npz", "x.npy", "truncated"));
  EXPECT_THAT(opening("c.npz", folder.read("set.npz").substr(0, 60)),
              fails_with("c.npz", "truncated"));
  EXPECT_THAT(
      [&] {
        open_arrays(saved("x.npy", counting({3, 2})), {.labels = saved("y.npy", counting({2}))});
      },
      fails_with("x.npy has 3 rows", "y.npy has 2"));
  EXPECT_LT(context.memory().peak, 10'000);
}

TEST_F(Arrays, DamageThatOnlyAChecksumShowsIsFound) {
  npz({{"x", npy("|u1", "2, 3", "abcdef")}}, ZIP_CM_STORE);
  std::string zip = folder.read("set.npz");
  zip[zip.find("abcdef")] = 'z';
  EXPECT_THAT(opening("set.npz", zip), fails_with("set.npz", "damaged"));

  std::string packed = gzip(idx({2, 3}, "abcdef"));
  packed[packed.size() - 6] ^= 1;
  EXPECT_THAT(opening("x.gz", packed), fails_with("x.gz", "damaged"));
}

TEST_F(Arrays, StringsAreClasses) {
  const fs::path x = saved("x.npy", counting({3, 2}));
  const std::vector<char32_t> names{U'é', U'b', U'a', 0, U'é', U'b'};
  for (const std::string& labels :
       {npy("<U2", "3,", bytes_of(names)), npy(">U2", "3,", bytes_of(names, true)),
        npy("|S3", "3,", "éba\0\0éb"s)}) {
    const StoredData data = open_arrays(x, {.labels = folder.write("y.npy", labels)});
    EXPECT_THAT(data.class_names, ElementsAre("a", "éb"));
    EXPECT_THAT(all_rows(*data.train).y.to_vector<std::int64_t>(), ElementsAre(1, 0, 1));
    EXPECT_THAT([&] { load_npy(folder / "y.npy"); }, fails_with("strings"));
    EXPECT_THAT([&] { open_arrays(folder / "y.npy"); }, fails_with("strings"));
  }
}

TEST_F(Arrays, AnInputThatIsNoNumberIsRefusedWithItsRow) {
  const Tensor x = counting({6, 300});
  x.data<float>()[4 * 300 + 7] = NAN;
  save_safetensors(folder / "d.safetensors",
                   {{{"x", x}, {"y", Tensor::from(Integers{0, 1, 0, 1, 0, 1})}}});
  EXPECT_THAT([&] { open_data(folder / "d.safetensors"); }, fails_with("row 4", "NaN"));
}

TEST_F(Arrays, BytesMayBeTokensAndValidationArraysAreTaken) {
  const Tensor x = Tensor::from<std::uint8_t>({7, 255}, {2, 1});
  const Tensor y = Tensor::from(Integers{0, 1});
  save_safetensors(folder / "d.safetensors", {{{"x_train", x},
                                               {"y_train", y},
                                               {"x_val", x},
                                               {"y_val", y},
                                               {"x_test", x},
                                               {"y_test", y},
                                               {"other", Tensor::from<std::int32_t>({1})}}});
  std::string bytes = folder.read("d.safetensors");
  bytes.replace(bytes.find("I32"), 3, "U32");
  const TrainingData data = open_data(folder.write("d.safetensors", bytes), {.tokens = true});
  for (const auto& rows : {data.train, data.validation, data.test}) {
    EXPECT_THAT(all_rows(*rows).x.to_vector(), ElementsAre(7, 255));
  }
}

}  // namespace
}  // namespace reel
