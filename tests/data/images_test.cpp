#include "reel/data/images.h"

#include <cmath>
#include <cstdio>
#include <set>

#include <boost/crc.hpp>
#include <gtest/gtest.h>
#include <jpeglib.h>
#include <png.h>

#include "reel/data/open.h"

#include "data/all_rows.h"
#include "support/errors.h"
#include "support/temp_folder.h"
#include "support/tensors.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::all_rows;
using testing::are;
using ::testing::Each;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::IsEmpty;
using testing::values_of;
using Bytes = std::vector<std::uint8_t>;

std::string png(png_uint_32 width, png_uint_32 height, png_uint_32 format, const void* pixels,
                const Bytes& palette = {}) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = width,
                  .height = height,
                  .format = format,
                  .colormap_entries = static_cast<png_uint_32>(palette.size() / 3)};
  std::string file(100'000, ' ');
  png_alloc_size_t size = file.size();
  EXPECT_TRUE(png_image_write_to_memory(&image, file.data(), &size, 0, pixels, 0, palette.data()));
  file.resize(size);
  return file;
}

std::string grey_png(int width, const Bytes& pixels) {
  return png(width, pixels.size() / width, PNG_FORMAT_GRAY, pixels.data());
}

std::string jpeg(int width, int channels, Bytes pixels, const std::string& exif = "") {
  jpeg_compress_struct writer{};
  jpeg_error_mgr errors{};
  writer.err = jpeg_std_error(&errors);
  jpeg_create_compress(&writer);
  std::string file(100'000, ' ');
  auto* start = reinterpret_cast<unsigned char*>(file.data());
  unsigned long size = file.size();
  jpeg_mem_dest(&writer, &start, &size);
  writer.image_width = width;
  writer.image_height = pixels.size() / width / channels;
  writer.input_components = channels;
  writer.in_color_space = std::array{JCS_GRAYSCALE, JCS_UNKNOWN, JCS_RGB, JCS_CMYK}[channels - 1];
  jpeg_set_defaults(&writer);
  jpeg_set_quality(&writer, 100, TRUE);
  jpeg_start_compress(&writer, TRUE);
  jpeg_write_marker(&writer, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()),
                    exif.size());
  for (std::size_t first = 0; first < pixels.size(); first += width * channels) {
    JSAMPROW row = &pixels[first];
    jpeg_write_scanlines(&writer, &row, 1);
  }
  jpeg_finish_compress(&writer);
  jpeg_destroy_compress(&writer);
  file.resize(size);
  return file;
}

class Images : public ::testing::Test {
 protected:
  fs::path write(const std::string& name, const std::string& contents) const {
    fs::create_directories((folder / name).parent_path());
    return folder.write(name, contents);
  }
  void write_dot(const std::string& name, std::uint8_t grey = 0) const {
    write(name, grey_png(1, {grey}));
  }

  std::vector<double> decoded(const std::string& contents) const {
    return values_of(load_image(write("image", contents)));
  }

  // From 0 to 255.
  std::vector<double> resized(const std::string& contents, const ImageOptions& options) const {
    auto values = values_of(all_rows(*open_images(write("image", contents), options).train).x);
    for (double& value : values) value = std::round(255 * value);
    return values;
  }

  testing::TempFolder folder;
};

TEST_F(Images, WeightsWithoutClassNamesNeedTheOrderOfNumberedFolders) {
  for (const int number : {1, 2, 10}) write_dot(std::to_string(number) + "/a.png", number);
  const auto classes = [&](DataOptions options) {
    options.test_ratio = 0;
    return open_data(folder.path(), options).class_names;
  };
  EXPECT_THAT(classes({}), ElementsAre("1", "2", "10"));
  EXPECT_THAT([&] { classes({.init = DataSchema()}); }, fails_with("--class-order alphabetical"));
  EXPECT_THAT(classes({.init = DataSchema(), .class_order = ClassOrder::alphabetical}),
              ElementsAre("1", "10", "2"));
  EXPECT_THAT(classes({.init = DataSchema{.class_names = {"10", "7", "1"}}}),
              ElementsAre("10", "2", "1"));
}

TEST_F(Images, EveryImageGetsAPrediction) {
  for (const char* name : {"cat/a.png", "dog/a.png", "loose.png"}) write_dot(name);
  EXPECT_EQ(open_new_data(folder.path(), {1, 1, 1}, {}, {"cat", "dog"}).files.size(), 3);
}

TEST_F(Images, EveryKindOfPngBecomesGreyOrRgbBytes) {
  EXPECT_THAT(decoded(png(2, 1, PNG_FORMAT_RGBA, Bytes{1, 2, 3, 255, 4, 5, 6, 255}.data())),
              ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(decoded(png(2, 1, PNG_FORMAT_GA, Bytes{7, 0, 8, 255}.data())), ElementsAre(255, 8));
  EXPECT_THAT(decoded(png(2, 1, PNG_FORMAT_RGB_COLORMAP, Bytes{1, 0}.data(), {1, 2, 3, 4, 5, 6})),
              ElementsAre(4, 1, 5, 2, 6, 3));
  const std::uint16_t deep[] = {100 * 257, 65535};
  EXPECT_THAT(decoded(png(2, 1, PNG_FORMAT_LINEAR_Y, deep)), ElementsAre(100, 255));
}

TEST_F(Images, JpegsMayBeGreyRgbOrCmyk) {
  EXPECT_THAT(decoded(jpeg(1, 1, {90})), are({90}, 1));
  EXPECT_THAT(decoded(jpeg(1, 3, {200, 100, 50})), are({200, 100, 50}, 1));
  EXPECT_THAT(decoded(jpeg(1, 4, {255, 128, 0, 128})), are({128, 64, 0}, 1));
}

TEST_F(Images, ExifOrientationTurnsTheImageUpright) {
  const std::vector<std::vector<double>> upright = {
      {10, 20, 30, 40, 50, 60}, {30, 20, 10, 60, 50, 40}, {60, 50, 40, 30, 20, 10},
      {40, 50, 60, 10, 20, 30}, {10, 40, 20, 50, 30, 60}, {40, 10, 50, 20, 60, 30},
      {60, 30, 50, 20, 40, 10}, {30, 60, 20, 50, 10, 40}};
  const Bytes pixels = {10, 20, 30, 40, 50, 60};
  for (char number = 1; number <= 8; ++number) {
    for (const std::string& tiff :
         {"MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s + number + "\0\0"s,
          "II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0"s + number + "\0\0\0"s}) {
      EXPECT_THAT(decoded(jpeg(3, 1, pixels, "Exif\0\0"s + tiff)), are(upright[number - 1], 2));
      EXPECT_EQ(load_image(folder / "image").size(1), number <= 4 ? 2 : 3);
    }
  }
  EXPECT_THAT(decoded(jpeg(3, 1, pixels, "Exif\0\0MM\0*\xff\xff\xff\xff"s)), are(upright[0], 2));
}

TEST_F(Images, ResizingWeighsPixelsUnderATriangle) {
  // Halving weighs them 1, 3, 3, 1, less what falls outside.
  const Bytes line = {70, 140, 0, 80, 160, 20};
  EXPECT_THAT(resized(grey_png(6, line), {.height = 1, .width = 3}), ElementsAre(90, 68, 89));
  EXPECT_THAT(resized(grey_png(1, line), {.height = 3, .width = 1}), ElementsAre(90, 68, 89));
  EXPECT_THAT(resized(grey_png(2, {0, 200}), {.height = 1, .width = 4}),
              ElementsAre(0, 50, 150, 200));

  Bytes stripes(96 * 96);
  for (std::size_t i = 0; i < stripes.size(); i += 2) stripes[i] = 200;
  for (const std::string& file : {grey_png(96, stripes), jpeg(96, 1, stripes)}) {
    EXPECT_THAT(resized(file, {.height = 3, .width = 3}), Each(::testing::DoubleNear(100, 2)));
  }
}

TEST_F(Images, ChannelsAreConvertedOnRequest) {
  EXPECT_THAT(resized(grey_png(1, {9}), {.channels = 3}), ElementsAre(9, 9, 9));
  EXPECT_THAT(resized(png(1, 1, PNG_FORMAT_RGB, Bytes{255, 0, 0}.data()), {.channels = 1}),
              ElementsAre(76));
}

TEST_F(Images, FoldersAreClassesAndOtherFilesAreSkipped) {
  write_dot("10/b.PNG", 255);
  write("10/deeper/a.JpEg", jpeg(1, 3, {0, 0, 0}));
  write_dot("9/really-a-png.jpg");
  write_dot("preview.png");
  write("9/Thumbs.db", "");
  write("9/._a.png", "");
  write(".git/a.png", "");
  fs::create_directory_symlink(folder.path(), folder / "9/loop");
  ASSERT_TRUE(holds_images(folder.path()));
  EXPECT_FALSE(holds_images(folder / "9/Thumbs.db"));

  const StoredData data = open_images(folder.path());
  EXPECT_THAT(data.class_names, ElementsAre("9", "10"));
  EXPECT_THAT(data.train_files, ElementsAre("10/b.PNG", "10/deeper/a.JpEg", "9/really-a-png.jpg"));
  EXPECT_THAT(data.skipped_files, ElementsAre("9/Thumbs.db", "preview.png"));
  EXPECT_EQ(data.test, nullptr);
  const auto [x, y] = all_rows(*data.train);
  EXPECT_THAT(x.to_vector(), ElementsAre(1, 1, 1, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(y.to_vector(), ElementsAre(1, 1, 0));

  EXPECT_EQ(open_images(folder.path(), {.class_names = {"x", "10", "9"}}).train->class_of(2), 2);
  EXPECT_THAT([&] { open_images(folder.path(), {.class_names = {"9", "кот"}}); },
              fails_with("class '10'", "('9', 'кот')"));
  EXPECT_EQ(open_images(folder.path(), {.labelled = false}).train->size(), 4);

  write("8/a.bmp", "BM");
  EXPECT_THAT([&] { open_images(folder.path()); }, fails_with("8/a.bmp", "only JPEG and PNG"));
}

TEST_F(Images, TrainAndTestFoldersShareTheirClasses) {
  for (const char* name : {"Train/cat/1", "Train/dog/1", "test/dog/1"})
    write_dot("pets/"s + name + ".png");
  const StoredData data = open_images(folder.path());
  EXPECT_THAT(data.class_names, ElementsAre("cat", "dog"));
  EXPECT_THAT(data.test_files, ElementsAre("pets/test/dog/1.png"));
  EXPECT_EQ(data.test->class_of(0), 1);

  const StoredData flat = open_images(folder / "pets/test/dog");
  EXPECT_THAT(flat.class_names, IsEmpty());
  EXPECT_FALSE(all_rows(*flat.train).y.defined());
}

TEST_F(Images, DecodingForEachBatchGivesTheSameAsDecodingOnce) {
  for (int i = 1; i <= 9; ++i) {
    Bytes pixels(i * 5 * 3);
    std::iota(pixels.begin(), pixels.end(), i);
    write(std::to_string(i % 2) + "/" + std::to_string(i) + ".jpg", jpeg(i, 3, pixels));
  }
  const StoredData kept = open_images(folder.path());
  const StoredData streamed = open_images(folder.path(), {.memory_bytes = 0});
  EXPECT_TRUE(kept.train->in_memory());
  EXPECT_FALSE(streamed.train->in_memory());
  const Tensor x = all_rows(*streamed.train, {.workers = 3}).x;
  EXPECT_EQ(x.shape(), (Shape{9, 3, 64, 64}));
  EXPECT_EQ(x.stride(1), 1);
  EXPECT_TRUE(x.to_vector() == all_rows(*kept.train).x.to_vector());
  EXPECT_EQ(streamed.train->fingerprint(), kept.train->fingerprint());

  write("1/5.jpg", "gone");
  EXPECT_THAT([&] { all_rows(*streamed.train, {.workers = 3}); }, fails_with("1/5.jpg", "'gone'"));
  EXPECT_THAT([&] { open_images(folder.path()); }, fails_with("1/5.jpg"));
}

TEST_F(Images, BadFilesAreRefusedByName) {
  Bytes noise(40 * 40);
  for (std::size_t i = 0; i < noise.size(); ++i) noise[i] = i * i % 251;
  for (const std::string& whole : {grey_png(40, noise), jpeg(40, 1, noise)}) {
    for (const std::size_t size : {std::size_t{20}, whole.size() * 2 / 3}) {
      EXPECT_THAT([&] { decoded(whole.substr(0, size)); }, fails_with("image: cannot decode"));
    }
  }
  EXPECT_THAT([&] { decoded(""); }, fails_with("image", "empty"));

  const auto jpeg_claiming = [&](const std::string& height_and_width) {
    std::string file = jpeg(1, 1, {0});
    decoded(file.replace(file.find("\xff\xc0") + 5, 4, height_and_width));
  };
  EXPECT_THAT([&] { jpeg_claiming("\xea\x60\xea\x60"); }, fails_with("60000 x 60000", "limit"));
  EXPECT_THAT([&] { jpeg_claiming("\x27\x10\x27\x10"); }, fails_with("10000 x 10000", "truncated"));

  std::string huge = grey_png(1, {0});
  huge.replace(16, 8, "\x7f\xff\xff\xff\0\0\0\1"s);
  boost::crc_32_type crc;
  crc.process_bytes(&huge[12], 17);
  for (int i = 0; i < 4; ++i) huge[29 + i] = static_cast<char>(crc.checksum() >> (24 - 8 * i));
  EXPECT_THAT([&] { decoded(huge); }, fails_with("image", "2147483647 x 1", "limit"));
}

// The different images that many copies of one become.
std::set<std::vector<float>> variants(const Tensor& image, AugmentOptions options,
                                      bool augment = true) {
  const TensorDataset copies(image.expand({300, image.size(1), image.size(2), image.size(3)}));
  const Tensor x = all_rows(AugmentedImages(copies, options), {.augment = augment}).x;
  std::set<std::vector<float>> found;
  for (std::int64_t row = 0; row < x.size(0); ++row) found.insert(x.select(0, row).to_vector());
  return found;
}

TEST(AugmentedImages, FlipsAndCropsOnlyInTraining) {
  using Set = std::set<std::vector<float>>;
  const Tensor image = testing::floats({1, 2, 3, 4}, {1, 1, 2, 2});
  EXPECT_EQ(variants(image, {.flip = true}), (Set{{1, 2, 3, 4}, {2, 1, 4, 3}}));
  EXPECT_EQ(variants(image, {.crop_padding = 1}), (Set{{0, 0, 0, 1},
                                                       {0, 0, 1, 2},
                                                       {0, 0, 2, 0},
                                                       {0, 1, 0, 3},
                                                       {1, 2, 3, 4},
                                                       {2, 0, 4, 0},
                                                       {0, 3, 0, 0},
                                                       {3, 4, 0, 0},
                                                       {4, 0, 0, 0}}));
  EXPECT_EQ(variants(image, {.flip = true, .crop_padding = 1}).size(), 18);
  EXPECT_EQ(variants(image, {.flip = true, .crop_padding = 1}, false), (Set{{1, 2, 3, 4}}));
  EXPECT_THAT([&] { variants(image, {.crop_padding = 2}); }, fails_with("from 0 to 1", "got 2"));
}

TEST(AugmentedImages, DoesNotDependOnTheMemoryOrder) {
  const Tensor last = testing::counting({1, 4, 5, 3}).permute({0, 3, 1, 2});
  const AugmentOptions options{.flip = true, .crop_padding = 2};
  EXPECT_EQ(variants(last, options),
            variants(Tensor::from(last.to_vector(), last.shape()), options));
}

TEST_F(Images, SplitsAreToldByTheirFolders) {
  for (const char* split : {"Training_Set/Training_Set", "seg_test", "valid"}) {
    for (const char* name : {"/cat/1.png", "/dog/1.png"}) write_dot("a/"s + split + name);
  }
  const StoredData three = open_images(folder / "a");
  EXPECT_THAT(three.class_names, ElementsAre("cat", "dog"));
  EXPECT_THAT(three.test_files, Each(::testing::StartsWith("seg_test")));
  EXPECT_EQ(open_data(folder / "a", {.validation_ratio = 0.5}).validation->size(), 2);

  for (const char* name : {"train/cat", "train/dog", "test/unsorted"})
    write_dot("b/"s + name + "/1.png");
  EXPECT_THAT(open_images(folder / "b").class_names, ElementsAre("cat", "dog"));
  EXPECT_EQ(open_images(folder / "b").test, nullptr);

  for (const char* name : {"lernen/cat", "lernen/dog", "probe/cat", "probe/dog"})
    write_dot("c/"s + name + "/1.png");
  EXPECT_THAT([&] { open_images(folder / "c"); }, fails_with("--test-data", "--top-classes"));
  EXPECT_THAT(open_images(folder / "c", {.top_classes = true}).class_names,
              ElementsAre("lernen", "probe"));

  for (const char* name : {"train", "valley", "contest"}) write_dot("d/"s + name + "/1.png");
  EXPECT_EQ(open_images(folder / "d").class_names.size(), 3);
}

TEST_F(Images, ADrawingShowsOnATransparentGround) {
  const auto drawn = [](std::uint8_t ink) {
    return png(3, 1, PNG_FORMAT_GA, Bytes{ink, 0, ink, 255, ink, 51}.data());
  };
  EXPECT_THAT(resized(drawn(0), {}), are({255, 0, 204}));
  EXPECT_THAT(resized(drawn(255), {}), are({0, 255, 51}));
  EXPECT_THAT(resized(drawn(0), {.version = 1}), are({0, 0, 0}));

  // A stored model reads as it was trained to.
  const auto for_model = [&](const Preprocessing& preprocessing) {
    return values_of(
        all_rows(
            *open_new_data(write("new.png", drawn(0)), {1, 1, 3}, preprocessing, {"a", "b"}).rows)
            .x);
  };
  EXPECT_THAT(for_model({{"shape", "1,1,3"}}), are({0, 0, 0}));
  EXPECT_EQ(for_model({{"shape", "1,1,3"}, {"levels", "[0,65535]"}})[0], 1);
}

TEST_F(Images, DimScansAreStretchedAlike) {
  const auto scan = [](std::vector<std::uint16_t> pixels) {
    return png(2, 1, PNG_FORMAT_LINEAR_Y, pixels.data());
  };
  write("scans/a/1.png", scan({1000, 1020}));
  write("scans/b/1.png", scan({1040, 1100}));
  const TrainingData data = open_data(folder / "scans", {.test_ratio = 0});
  EXPECT_THAT(values_of(all_rows(*data.train).x),
              ::testing::Pointwise(::testing::DoubleNear(1e-6), {0.0, 0.2, 0.4, 1.0}));
  const NewData fresh = open_new_data(write("new.png", scan({900, 1040})), data.input,
                                      data.preprocessing, data.class_names);
  EXPECT_NEAR(values_of(all_rows(*fresh.rows).x)[1], 0.4, 1e-6);
}

TEST_F(Images, ALargeJpegOfAnySizeIsNotStretched) {
  constexpr int side = 257;
  Bytes pixels(side * side);
  for (int i = 0; i < side * side; ++i) pixels[i] = i % side < 200 ? 0 : 255;
  const ImageOptions small{.height = 8, .width = 8};
  EXPECT_THAT(
      resized(jpeg(side, 1, pixels), small),
      ::testing::Pointwise(::testing::DoubleNear(1), resized(grey_png(side, pixels), small)));
}

TEST_F(Images, ExifMayFollowThePixelsOfAPng) {
  const std::string chunk = "eXIfMM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\2\0\0\0\0\0\0"s;
  const auto big_endian = [](std::uint32_t n) {
    return std::string{char(n >> 24), char(n >> 16), char(n >> 8), char(n)};
  };
  boost::crc_32_type crc;
  crc.process_bytes(chunk.data(), chunk.size());
  std::string file = grey_png(2, {10, 20});
  file.insert(file.size() - 12, big_endian(chunk.size() - 4) + chunk + big_endian(crc.checksum()));
  EXPECT_THAT(decoded(file), are({20, 10}));
}

TEST_F(Images, AnUnreadableFileCanBePassedOver) {
  write_dot("a/1.png");
  write_dot("b/1.png");
  write("a/2.jpg", "RIFF....WEBPVP8 ");
  EXPECT_THAT([&] { open_images(folder.path()); }, fails_with("2.jpg", "--skip-unreadable"));
  const StoredData data = open_images(folder.path(), {.skip_unreadable = true});
  EXPECT_THAT(data.train_files, ElementsAre("a/1.png", "b/1.png"));
  EXPECT_THAT(data.warnings, ElementsAre(::testing::HasSubstr("2.jpg")));
}

}  // namespace
}  // namespace reel
