#include <algorithm>
#include <utility>

#include "image.h"

namespace reel {

int exif_orientation(std::span<const std::uint8_t> tiff) {
  // 0 outside the data
  const auto number = [&](std::int64_t offset, int bytes) {
    std::int64_t value = 0;
    for (int i = 0; i < bytes && offset + bytes <= std::ssize(tiff); ++i) {
      const bool big_endian = tiff[0] == 'M';
      value = value << 8 | tiff[offset + (big_endian ? i : bytes - 1 - i)];
    }
    return value;
  };
  constexpr std::int64_t orientation_tag = 0x112;
  const std::int64_t directory = number(4, 4);
  for (std::int64_t i = 0; i < number(directory, 2); ++i) {
    const std::int64_t entry = directory + 2 + 12 * i;  // tag, type, count, value
    const std::int64_t value = number(entry + 8, 2);
    if (number(entry, 2) == orientation_tag && value >= 1 && value <= 8) return int(value);
  }
  return 1;
}

Image turn_upright(Image image) {
  const int orientation = image.orientation;
  if (orientation == 1) return image;
  const auto [height, width, channels] = image.size;

  // Where the upright image starts in the stored one, and its steps down and to the right.
  std::int64_t first = 0;
  std::int64_t down = width;
  std::int64_t right = 1;
  if (orientation == 2 || orientation == 3 || orientation >= 7) {
    first += width - 1;
    right = -right;
  }
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
    first += (height - 1) * width;
    down = -down;
  }
  Image upright{image.size, std::vector<std::uint8_t>(image.pixels.size())};
  if (orientation >= 5) {
    std::swap(down, right);
    std::swap(upright.size.height, upright.size.width);
  }
  if (image.pixels.empty()) return upright;

  std::uint8_t* out = upright.pixels.data();
  for (std::int64_t y = 0; y < upright.size.height; ++y) {
    for (std::int64_t x = 0; x < upright.size.width; ++x) {
      out = std::copy_n(&image.pixels[(first + y * down + x * right) * channels], channels, out);
    }
  }
  return upright;
}

}  // namespace reel
