#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/visit_dtype.h"
#include "reel/data/batches.h"
#include "reel/data/borrow.h"
#include "reel/data/fingerprint.h"
#include "reel/data/images.h"

namespace reel {
namespace {

// One row of a batch, which is packed in any order. A mask is an image of one channel.
template <class T>
struct RowImage {
  RowImage(const Tensor& batch, std::int64_t row)
      : channels(batch.dim() == 4 ? batch.size(1) : 1),
        height(batch.size(-2)),
        width(batch.size(-1)),
        strides{batch.dim() == 4 ? batch.stride(1) : 0, batch.stride(-2), batch.stride(-1)},
        values(batch.data<T>() + row * channels * height * width, channels * height * width) {}

  std::int64_t at(std::int64_t c, std::int64_t y, std::int64_t x) const {
    return c * strides[0] + y * strides[1] + x * strides[2];
  }

  std::int64_t channels, height, width;
  std::array<std::int64_t, 3> strides;
  std::span<T> values;
};

// Where a pixel of the result comes from, after any flip.
struct Move {
  std::int64_t down = 0, right = 0;
  bool flip = false;
};

Move draw_move(const AugmentOptions& options, RandomStream stream) {
  RandomSequence random(stream);
  const std::int64_t padding = options.crop_padding;
  return {.down = random.below(2 * padding + 1) - padding,
          .right = random.below(2 * padding + 1) - padding,
          .flip = options.flip && random.below(2) == 1};
}

// What moves in is black, and in a mask the class of the nearest pixel.
template <class T>
void move_image(const RowImage<T>& image, Move move, bool is_mask) {
  if (move.down == 0 && move.right == 0 && !move.flip) return;
  const std::vector<T> original(image.values.begin(), image.values.end());
  for (std::int64_t y = 0; y < image.height; ++y) {
    const std::int64_t row = std::clamp<std::int64_t>(y + move.down, 0, image.height - 1);
    for (std::int64_t c = 0; c < image.channels; ++c) {
      for (std::int64_t x = 0; x < image.width; ++x) {
        const std::int64_t column = std::clamp<std::int64_t>(x + move.right, 0, image.width - 1);
        const bool is_inside = row == y + move.down && column == x + move.right;
        const T value = original[image.at(c, row, move.flip ? image.width - 1 - column : column)];
        image.values[image.at(c, y, x)] = is_inside || is_mask ? value : T{0};
      }
    }
  }
}

// Bilinear, but a mask takes the nearest pixel.
template <class T>
void enlarge_part(const RowImage<T>& image, double least_area, RandomStream stream, bool is_mask) {
  RandomSequence random(stream);
  const double area = std::lerp(least_area, 1.0, random.uniform());
  const double aspect = std::clamp(std::pow(4.0 / 3, 2 * random.uniform() - 1), area, 1 / area);
  struct Source {
    std::int64_t before, after;
    double share;
  };
  const auto sources = [&](std::int64_t length, double share) {
    const double start = random.uniform() * (1 - share) * double(length);
    std::vector<Source> all;
    for (std::int64_t i = 0; i < length; ++i) {
      double at = std::clamp(start + (double(i) + 0.5) * share - 0.5, 0.0, double(length - 1));
      if (is_mask) at = std::round(at);
      all.push_back({std::int64_t(at), std::int64_t(std::ceil(at)), at - std::floor(at)});
    }
    return all;
  };
  const std::vector<Source> rows = sources(image.height, std::sqrt(area / aspect));
  const std::vector<Source> columns = sources(image.width, std::sqrt(area * aspect));
  const std::vector<T> original(image.values.begin(), image.values.end());
  const auto blend = [](double a, double b, double share) { return a + share * (b - a); };
  for (std::int64_t y = 0; y < image.height; ++y) {
    for (std::int64_t c = 0; c < image.channels; ++c) {
      for (std::int64_t x = 0; x < image.width; ++x) {
        const auto along = [&](std::int64_t row) {
          return blend(original[image.at(c, row, columns[x].before)],
                       original[image.at(c, row, columns[x].after)], columns[x].share);
        };
        image.values[image.at(c, y, x)] =
            T(blend(along(rows[y].before), along(rows[y].after), rows[y].share));
      }
    }
  }
}

// Values stay from 0 to 1, or within the image's own range if that is wider.
template <class T>
void jitter_colours(const RowImage<T>& image, double strength, RandomStream stream) {
  RandomSequence random(stream);
  const auto factor = [&] { return 1 + strength * (2 * random.uniform() - 1); };
  const std::array factors{factor(), factor(), factor()};
  const auto [brightness, contrast, saturation] = factors;
  const auto [least, most] = std::ranges::minmax(image.values);
  const double mean =
      std::accumulate(image.values.begin(), image.values.end(), 0.0) / double(image.values.size());
  for (std::int64_t y = 0; y < image.height; ++y) {
    for (std::int64_t x = 0; x < image.width; ++x) {
      const auto value = [&](std::int64_t c) { return double(image.values[image.at(c, y, x)]); };
      const bool is_rgb = image.channels == 3;
      const double grey = is_rgb ? 0.299 * value(0) + 0.587 * value(1) + 0.114 * value(2) : 0;
      for (std::int64_t c = 0; c < image.channels; ++c) {
        const double coloured = is_rgb ? grey + saturation * (value(c) - grey) : value(c);
        image.values[image.at(c, y, x)] =
            T(std::clamp(brightness * (mean + contrast * (coloured - mean)),
                         std::min<double>(least, 0), std::max<double>(most, 1)));
      }
    }
  }
}

// The rectangle's centre is anywhere, so it may lie partly outside.
template <class T>
void cut_out(const RowImage<T>& image, double share, RandomStream stream) {
  RandomSequence random(stream);
  const auto span_of = [&](std::int64_t length) {
    const std::int64_t side = std::llround(share * double(length));
    const std::int64_t start = random.below(length) - side / 2;
    return std::pair(std::max<std::int64_t>(start, 0), std::min(start + side, length));
  };
  const auto [top, bottom] = span_of(image.height);
  const auto [left, right] = span_of(image.width);
  for (std::int64_t c = 0; c < image.channels; ++c) {
    for (std::int64_t y = top; y < bottom; ++y) {
      for (std::int64_t x = left; x < right; ++x) image.values[image.at(c, y, x)] = T{0};
    }
  }
}

// From Beta(alpha + 1, alpha), by Jöhnk's method.
double own_share(double alpha, RandomSequence& random) {
  while (true) {
    const double own = std::pow(1 - random.uniform(), 1 / (alpha + 1));
    const double other = std::pow(random.uniform(), 1 / alpha);
    if (own + other <= 1) return own / (own + other);
  }
}

template <class T>
void mix_with_another(const RowImage<T>& image, const Dataset& images, double alpha,
                      RandomStream stream) {
  RandomSequence random(stream);
  const std::int64_t partner = random.below(images.size());
  const double share = own_share(alpha, random);
  const Context unlimited({.threads = 1});  // no dry run counts what only passes through
  const Tensor other = images.batch({&partner, 1}).x;
  for (const T* theirs = other.data<T>(); T & value : image.values)
    value = T(share * value + (1 - share) * *theirs++);
}

void check_share(std::string_view name, double value, double least, double most) {
  if (value >= least && value <= most) return;
  fail("{} must be from {} to {}, got {}", name, least, most, value);
}

}  // namespace

AugmentedImages::AugmentedImages(std::shared_ptr<const Dataset> images, AugmentOptions options)
    : images_(std::move(images)), options_(options) {
  if (images_ == nullptr) fail("AugmentedImages: the data set is null");
  Shape shape = batch_layout(*images_).x.shape();
  shape.erase(0);
  if (shape.size() != 3) {
    fail("augmentation needs images of [C, H, W], but a row is {}", to_string(shape));
  }
  const std::int64_t side = std::min(shape[1], shape[2]);
  if (options.crop_padding < 0 || options.crop_padding >= side) {
    fail("the padding of a crop must be from 0 to {} for images of {}, got {}", side - 1,
         to_string(shape), options.crop_padding);
  }
  check_share("the least area of a resized crop", options.resized_crop, 0.01, 1);
  check_share("the strength of colour jitter", options.color_jitter, 0, 1);
  check_share("the side of a cutout", options.cutout, 0, 1);
  check_share("mixup's alpha", options.mixup, 0, 4);
}

AugmentedImages::AugmentedImages(const Dataset& images, AugmentOptions options)
    : AugmentedImages(borrow(images), options) {}

Batch AugmentedImages::empty_batch(std::int64_t count, Device device) const {
  return images_->empty_batch(count, device);
}

std::optional<std::int64_t> AugmentedImages::class_of(std::int64_t row) const {
  return images_->class_of(row);
}

std::optional<std::int64_t> AugmentedImages::group_of(std::int64_t row) const {
  return images_->group_of(row);
}

std::uint64_t AugmentedImages::fingerprint() const {
  Fingerprint hash;
  hash.add(images_->fingerprint());
  hash.add(options_.flip);
  hash.add(options_.crop_padding);
  if (options_ != AugmentOptions{options_.flip, options_.crop_padding}) {
    hash.add(fmt::format("{} {} {} {}", options_.resized_crop, options_.color_jitter,
                         options_.cutout, options_.mixup));
  }
  return hash.value();
}

void AugmentedImages::fill(const Batch& batch, std::span<const std::int64_t> rows) const {
  images_->read(batch, rows);
}

void AugmentedImages::fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                                     std::span<const RandomStream> streams) const {
  // The images may augment themselves too, and must not draw the same numbers.
  std::vector<RandomStream> inner(streams.begin(), streams.end());
  for (RandomStream& stream : inner) stream = stream / std::uint64_t{0};
  images_->read(batch, rows, inner);

  const auto move_pixels = [&](const Tensor& images, std::int64_t i, bool is_mask) {
    visit_dtype(images.dtype(), [&]<class T>(T) {
      const RowImage<T> image(images, i);
      if (options_.resized_crop < 1)
        enlarge_part(image, options_.resized_crop, streams[i] / "crop", is_mask);
      move_image(image, draw_move(options_, streams[i]), is_mask);
    });
  };
  const Tensor& x = batch.x;
  const Tensor& y = batch.y;
  const bool has_pixel_targets =
      (y.dim() == 3 || y.dim() == 4) && y.size(-2) == x.size(2) && y.size(-1) == x.size(3);
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    move_pixels(x, i, false);
    if (has_pixel_targets) move_pixels(y, i, !is_floating(y.dtype()));
    visit_dtype(x.dtype(), [&]<class T>(T) {
      const RowImage<T> image(x, i);
      if (options_.color_jitter > 0)
        jitter_colours(image, options_.color_jitter, streams[i] / "jitter");
      if (options_.cutout > 0) cut_out(image, options_.cutout, streams[i] / "cutout");
      if (options_.mixup > 0)
        mix_with_another(image, *images_, options_.mixup, streams[i] / "mixup");
    });
  }
}

}  // namespace reel
