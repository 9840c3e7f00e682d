// Files that are read again for each batch, and change meanwhile.
#include <chrono>
#include <fstream>

#include <gtest/gtest.h>
#include <png.h>

#include "reel/data/arrays.h"
#include "reel/data/images.h"
#include "reel/io/safetensors.h"

#include "data/all_rows.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using testing::all_rows;
using testing::fails_with;

// A write in the same tick of the clock would leave the time as it is.
void age(const fs::path& file) {
  fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
}

Tensor rows_of(float value) { return Tensor::from(std::vector(400, value), {100, 4}); }

void write_png(const fs::path& file, std::uint8_t grey) {
  png_image image{.version = PNG_IMAGE_VERSION, .width = 1, .height = 1};
  ASSERT_TRUE(png_image_write_to_file(&image, file.c_str(), 0, &grey, 0, nullptr));
}

TEST(ChangedFiles, AnArrayThatIsWrittenInPlaceIsNamed) {
  const testing::TempFolder folder;
  save_npy(folder / "x.npy", rows_of(1));
  save_safetensors(folder / "x.safetensors", {{{"x", rows_of(1)}}});
  for (const char* name : {"x.npy", "x.safetensors"}) {
    age(folder / name);
    const StoredData streamed = open_arrays(folder / name, {.memory_bytes = 0});
    const StoredData kept = open_arrays(folder / name);
    std::fstream(folder / name, std::ios::in | std::ios::out).seekp(-4, std::ios::end) << "zero";
    EXPECT_THAT([&] { all_rows(*streamed.train); }, fails_with(name, "has changed"));
    EXPECT_EQ(all_rows(*kept.train).x.to_vector(), rows_of(1).to_vector());
  }
}

TEST(ChangedFiles, OneThatIsReplacedOrRenamedKeepsItsRows) {
  const testing::TempFolder folder;
  save_npy(folder / "x.npy", rows_of(1));
  const StoredData streamed = open_arrays(folder / "x.npy", {.memory_bytes = 0});
  fs::rename(folder / "x.npy", folder / "moved.npy");
  EXPECT_EQ(all_rows(*streamed.train).x.to_vector(), rows_of(1).to_vector());
  save_npy(folder / "moved.npy", rows_of(2));
  EXPECT_EQ(all_rows(*streamed.train).x.to_vector(), rows_of(1).to_vector());
}

TEST(ChangedFiles, AnImageThatIsDecodedForEachBatchIsNamed) {
  const testing::TempFolder folder;
  write_png(folder / "a.png", 10);
  age(folder / "a.png");
  const StoredData streamed = open_images(folder.path(), {.memory_bytes = 0});
  write_png(folder / "a.png", 20);
  EXPECT_THAT([&] { all_rows(*streamed.train); }, fails_with("a.png", "has changed"));
}

}  // namespace
}  // namespace reel
