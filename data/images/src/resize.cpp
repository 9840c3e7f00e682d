#include <algorithm>
#include <cmath>
#include <numeric>

#include "reel/core/fail.h"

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

// One side is scaled to `scaled` pixels, of which `count` from `first` on are made.
struct Side {
  std::int64_t scaled, first, count;
};

// A triangle, or Keys' cubic with a = -0.5.
double filter_height(double x, bool bicubic) {
  if (!bicubic) return std::max(0.0, 1 - x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

// The filter's unit is a pixel of the coarser of the two grids.
std::vector<Taps> filter_taps(std::int64_t from, Side to, bool bicubic) {
  const double scale = double(from) / double(to.scaled);
  const double unit = std::max(scale, 1.0);
  const double reach = bicubic ? 2 * unit : unit;
  std::vector<Taps> all;
  std::vector<double> heights;
  for (std::int64_t i = to.first; i < to.first + to.count; ++i) {
    const double centre = (double(i) + 0.5) * scale;
    const auto first = std::max<std::int64_t>(0, std::llround(centre - reach));
    const auto end = std::min<std::int64_t>(from, std::llround(centre + reach));
    heights.clear();
    for (std::int64_t j = first; j < end; ++j) {
      heights.push_back(filter_height(std::abs(double(j) + 0.5 - centre) / unit, bicubic));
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

std::uint8_t to_byte(std::int32_t sum) { return std::clamp(sum >> fraction_bits, 0, 255); }

template <int Channels>
Image resize_width(const Image& in, const std::vector<Taps>& columns) {
  Image out{{in.size.height, std::ssize(columns), Channels}};
  out.pixels.resize(out.size.bytes());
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

Image resize_height(const Image& in, const std::vector<Taps>& rows) {
  Image out{{std::ssize(rows), in.size.width, in.size.channels}};
  out.pixels.resize(out.size.bytes());
  std::vector<std::int32_t> sums(in.size.width * in.size.channels);
  std::uint8_t* to = out.pixels.data();
  for (const Taps& taps : rows) {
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

// {down, across}
std::pair<Side, Side> sides_for(ImageSize from, ImageSize to, const Resize& how) {
  if (how.mode == Resize::Mode::stretch)
    return {{to.height, 0, to.height}, {to.width, 0, to.width}};
  const bool crops = how.mode == Resize::Mode::crop;
  const auto uncropped = [&](std::int64_t side) {
    return crops ? std::int64_t(double(side) / how.crop_share + 1e-9) : side;
  };
  std::int64_t height = uncropped(to.height);
  std::int64_t width = uncropped(to.width);
  if (const bool is_wider = from.width * height > width * from.height; is_wider == crops) {
    width = std::max<std::int64_t>(height * from.width / from.height, 1);
  } else {
    height = std::max<std::int64_t>(width * from.height / from.width, 1);
  }
  const auto middle = [&](std::int64_t scaled, std::int64_t room) -> Side {
    if (scaled <= room) return {scaled, 0, scaled};
    const bool rounds_up = how.rounds_to_even && (scaled - room) % 4 == 3;
    return {scaled, (scaled - room) / 2 + (rounds_up ? 1 : 0), room};
  };
  return {middle(height, to.height), middle(width, to.width)};
}

Image centred_on_black(const Image& in, ImageSize size) {
  Image out{size, std::vector<std::uint8_t>(size.bytes())};
  const std::int64_t top = (size.height - in.size.height) / 2;
  const std::int64_t left = (size.width - in.size.width) / 2;
  const std::int64_t row = in.size.width * size.channels;
  for (std::int64_t y = 0; y < in.size.height; ++y) {
    std::copy_n(&in.pixels[y * row], row,
                &out.pixels[((top + y) * size.width + left) * size.channels]);
  }
  return out;
}

}  // namespace

Image resize(Image image, ImageSize size, const Resize& how) {
  if (!(how.crop_share >= 0.1) || how.crop_share > 1) {
    fail("the share that a crop keeps must be from 0.1 to 1, got {}", how.crop_share);
  }
  if (image.size.channels > size.channels) image = to_grey(image);
  const auto [down, across] = sides_for(image.size, size, how);
  const auto changes = [](std::int64_t from, Side to) {
    return from != to.scaled || from != to.count;
  };
  if (changes(image.size.width, across)) {
    const std::vector<Taps> columns = filter_taps(image.size.width, across, how.bicubic);
    image = image.size.channels == 1 ? resize_width<1>(image, columns)
                                     : resize_width<3>(image, columns);
  }
  if (changes(image.size.height, down)) {
    image = resize_height(image, filter_taps(image.size.height, down, how.bicubic));
  }
  if (image.size.channels < size.channels) image = to_rgb(image);
  return image.size == size ? image : centred_on_black(image, size);
}

}  // namespace reel
