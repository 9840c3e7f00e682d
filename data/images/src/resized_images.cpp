#include <cmath>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/data/element.h"
#include "reel/data/images.h"
#include "reel/data/reshaped.h"

#include "image.h"

namespace reel {
namespace {

class ResizedImages final : public Dataset {
 public:
  ResizedImages(std::shared_ptr<const Dataset> images, ImageSize size, const Resize& resize)
      : images_(std::move(images)), size_(size), resize_(resize) {}

  std::int64_t size() const override { return images_->size(); }
  std::uint64_t fingerprint() const override { return images_->fingerprint(); }
  std::optional<std::int64_t> class_of(std::int64_t row) const override {
    return images_->class_of(row);
  }
  std::optional<std::int64_t> group_of(std::int64_t row) const override {
    return images_->group_of(row);
  }
  Batch empty_batch(std::int64_t count, Device device) const override {
    Batch batch = images_->empty_batch(count, device);
    batch.x = {};  // before the new one takes its memory
    batch.x = Tensor::empty({count, size_.height, size_.width, size_.channels}, {.device = device})
                  .permute({0, 3, 1, 2});
    return batch;
  }

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override {
    fill_augmented(batch, rows, {});
  }
  void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                      std::span<const RandomStream> streams) const override {
    const Context unlimited({.threads = 1});  // no dry run counts what only passes through
    const Tensor x = images_->empty_batch(std::ssize(rows), Device::cpu()).x;
    images_->read({x, batch.y, batch.more_x, batch.more_y}, rows, streams);
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      Image image{{x.size(2), x.size(3), x.size(1)}};
      for (const float value : x.select(0, i).permute({1, 2, 0}).to_vector()) {
        if (!(value > -0.01F) || value >= 1.01F) {
          fail("images that are to be resized must be bytes, or go from 0 to 1, but row {} has {}",
               rows[i], value);
        }
        image.pixels.push_back(std::lround(std::clamp(value, 0.0F, 1.0F) * 255));
      }
      image = resize(std::move(image), size_, resize_);
      scale_bytes(std::as_bytes(std::span(image.pixels)),
                  batch.x.data<float>() + i * size_.bytes());
    }
  }

  std::shared_ptr<const Dataset> images_;
  ImageSize size_;
  Resize resize_;
};

}  // namespace

std::shared_ptr<const Dataset> resized_images(std::shared_ptr<const Dataset> images,
                                              const Shape& shape, const Resize& resize) {
  const Shape found = sample_shape(*images);
  if (found == shape) return images;
  for (const Shape& each : {found, shape}) {
    if (each.size() == 3 && (each[0] == 1 || each[0] == 3) && each.numel() > 0) continue;
    fail("expected grey or RGB images, such as [3, 224, 224], got samples of {}", to_string(each));
  }
  return std::make_shared<ResizedImages>(std::move(images), ImageSize{shape[1], shape[2], shape[0]},
                                         resize);
}

}  // namespace reel
