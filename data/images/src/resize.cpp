#include <algorithm>
#include <cmath>
#include <numeric>

#include "image.h"

namespace reel {
namespace {

// Weights are fixed-point, so the result is the same on every processor.
constexpr int fraction_bits = 22;
constexpr std::int32_t half = 1 << (fraction_bits - 1);

// The pixels along one side that make one pixel of the result.
struct Taps {
  std::int64_t first;
  std::vector<std::int32_t> weights;
};

// Under a triangle that reaches one pixel of the coarser of the two grids to either side.
std::vector<Taps> triangle_taps(std::int64_t from, std::int64_t to) {
  const double scale = double(from) / double(to);
  const double reach = std::max(scale, 1.0);
  std::vector<Taps> all;
  std::vector<double> heights;
  for (std::int64_t i = 0; i < to; ++i) {
    const double centre = (double(i) + 0.5) * scale;
    const auto first = std::max<std::int64_t>(0, std::llround(centre - reach));
    const auto end = std::min<std::int64_t>(from, std::llround(centre + reach));
    heights.clear();
    for (std::int64_t j = first; j < end; ++j) {
      heights.push_back(std::max(0.0, 1 - std::abs(double(j) + 0.5 - centre) / reach));
    }
    const double total = std::accumulate(heights.begin(), heights.end(), 0.0);
    Taps& taps = all.emplace_back(Taps{first});
    taps.weights.reserve(heights.size());
    for (const double height : heights) {
      taps.weights.push_back(std::lround(height / total * (1 << fraction_bits)));
    }
  }
  return all;
}

std::uint8_t to_byte(std::int32_t sum) { return std::min(sum >> fraction_bits, 255); }

template <int Channels>
Image resize_width(const Image& in, std::int64_t width) {
  Image out{{in.size.height, width, Channels}};
  out.pixels.resize(out.size.bytes());
  const std::vector<Taps> columns = triangle_taps(in.size.width, width);
  std::uint8_t* to = out.pixels.data();
  for (std::int64_t y = 0; y < in.size.height; ++y) {
    for (const Taps& taps : columns) {
      const std::uint8_t* from = &in.pixels[(y * in.size.width + taps.first) * Channels];
      std::int32_t sums[Channels] = {};
      for (const std::int32_t weight : taps.weights) {
        for (std::int32_t& sum : sums) sum += weight * *from++;
      }
      for (const std::int32_t sum : sums) *to++ = to_byte(sum + half);
    }
  }
  return out;
}

Image resize_height(const Image& in, std::int64_t height) {
  Image out{{height, in.size.width, in.size.channels}};
  out.pixels.resize(out.size.bytes());
  std::vector<std::int32_t> sums(in.size.width * in.size.channels);
  std::uint8_t* to = out.pixels.data();
  for (const Taps& taps : triangle_taps(in.size.height, height)) {
    std::ranges::fill(sums, half);
    const std::uint8_t* from = &in.pixels[taps.first * sums.size()];
    for (const std::int32_t weight : taps.weights) {
      for (std::int32_t& sum : sums) sum += weight * *from++;
    }
    to = std::ranges::transform(sums, to, to_byte).out;
  }
  return out;
}

// Luma as in ITU-R BT.601, in 16-bit fractions.
Image to_grey(const Image& rgb) {
  Image grey{{rgb.size.height, rgb.size.width, 1}};
  grey.pixels.resize(grey.size.bytes());
  const std::uint8_t* from = rgb.pixels.data();
  for (std::uint8_t& pixel : grey.pixels) {
    pixel = (19595 * from[0] + 38470 * from[1] + 7471 * from[2] + 32768) >> 16;
    from += 3;
  }
  return grey;
}

Image to_rgb(const Image& grey) {
  Image rgb{{grey.size.height, grey.size.width, 3}};
  rgb.pixels.resize(rgb.size.bytes());
  std::uint8_t* to = rgb.pixels.data();
  for (const std::uint8_t pixel : grey.pixels) to = std::fill_n(to, 3, pixel);
  return rgb;
}

}  // namespace

Image resize(Image image, ImageSize size) {
  if (image.size.channels > size.channels) image = to_grey(image);
  if (image.size.width != size.width) {
    image = image.size.channels == 1 ? resize_width<1>(image, size.width)
                                     : resize_width<3>(image, size.width);
  }
  if (image.size.height != size.height) image = resize_height(image, size.height);
  if (image.size.channels < size.channels) image = to_rgb(image);
  return image;
}

}  // namespace reel
