// One image: decoding it, and bringing it to the size and the channels that a model takes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "reel/data/stored_data.h"
#include "reel/io/input_file.h"

namespace reel {

struct ImageSize {
  std::int64_t height = 0, width = 0, channels = 0;

  std::int64_t bytes() const { return height * width * channels; }
  bool operator==(const ImageSize&) const = default;
};

/// Grey or RGB.
struct Image {
  ImageSize size;
  std::vector<std::uint8_t> pixels;  ///< [height, width, channels]
  int orientation = 1;               ///< as EXIF numbers them; 1 is upright
};

/// How much of a file to decode.
struct Decoding {
  bool header_only = false;
  /// A JPEG may come at a half, quarter or eighth of its size, if both sides stay this long.
  std::int64_t least_side = 0;
  Levels levels = {};
  /// Of the data's rules.
  int version = data_version;
  /// If not null, the values of a 16-bit image are counted here, and no other image is decoded.
  std::vector<std::int64_t>* histogram = nullptr;
};

/// Whether a file starts as a JPEG or a PNG does.
bool is_image_file(const std::filesystem::path& path);
/// Upright. Its contents tell the format, not its name.
Image read_image(const std::filesystem::path& path, Decoding decoding = {});

/// The same for one of a data set, whose error says how to go on without it.
Image read_listed_image(const std::filesystem::path& path, Decoding decoding);

Image read_jpeg(InputFile& file, Decoding decoding);
Image read_png(InputFile& file, Decoding decoding);

/// Refuses a size past the limits, or with more pixels for each byte of the file than its format
/// can pack.
void check_size(const InputFile& file, ImageSize size, std::int64_t most_pixels_a_byte);

/// From the TIFF structure that holds EXIF data; 1 if it has none or is damaged.
int exif_orientation(std::span<const std::uint8_t> tiff);
Image turn_upright(Image image);

/// As Pillow's: the filter is widened when it shrinks, so that fine detail does not alias.
Image resize(Image image, ImageSize size, const Resize& how);

}  // namespace reel
