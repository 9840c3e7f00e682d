#include <algorithm>

#include "reel/core/fail.h"
#include "reel/core/visit_dtype.h"
#include "reel/data/batches.h"
#include "reel/data/borrow.h"
#include "reel/data/fingerprint.h"
#include "reel/data/images.h"

namespace reel {
namespace {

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

// x is [N, C, H, W], packed in any order.
template <class T>
void move_image(const Tensor& x, std::int64_t row, Move move, std::vector<T>& original) {
  T* image = x.data<T>() + row * std::ssize(original);
  std::copy_n(image, original.size(), original.begin());
  std::fill_n(image, original.size(), T{0});

  const std::int64_t channels = x.size(1);
  const std::int64_t height = x.size(2);
  const std::int64_t width = x.size(3);
  const Strides strides = x.strides();
  const std::int64_t first = std::max<std::int64_t>(0, -move.right);
  const std::int64_t end = std::min(width, width - move.right);
  const std::int64_t step = move.flip ? -strides[3] : strides[3];
  const std::int64_t source = move.flip ? width - 1 - (first + move.right) : first + move.right;
  for (std::int64_t y = 0; y < height; ++y) {
    if (y + move.down < 0 || y + move.down >= height) continue;
    for (std::int64_t c = 0; c < channels; ++c) {
      T* to = image + c * strides[1] + y * strides[2];
      const std::int64_t from = c * strides[1] + (y + move.down) * strides[2] + source * strides[3];
      for (std::int64_t i = first; i < end; ++i) {
        to[i * strides[3]] = original[from + (i - first) * step];
      }
    }
  }
}

}  // namespace

AugmentedImages::AugmentedImages(std::shared_ptr<const Dataset> images, AugmentOptions options)
    : images_(std::move(images)), options_(options) {
  if (images_ == nullptr) fail("AugmentedImages: the data set is null");
  Shape shape = batch_layout(*images_).x.shape();
  shape.erase(0);
  if (shape.size() != 3) {
    fail("flips and crops need images of [C, H, W], but a row is {}", to_string(shape));
  }
  const std::int64_t side = std::min(shape[1], shape[2]);
  if (options.crop_padding < 0 || options.crop_padding >= side) {
    fail("the padding of a crop must be from 0 to {} for images of {}, got {}", side - 1,
         to_string(shape), options.crop_padding);
  }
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

  visit_dtype(batch.x.dtype(), [&]<class T>(T) {
    std::vector<T> original(row_elements(batch.x));
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      move_image(batch.x, i, draw_move(options_, streams[i]), original);
    }
  });
}

}  // namespace reel
