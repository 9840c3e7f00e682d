#include "image_dataset.h"

#include <algorithm>

#include "reel/data/element.h"
#include "reel/data/fingerprint.h"

#include "each_file.h"

namespace reel {
namespace {

// The decoder's own shrinking is fast but crude, so the filter gets this much more than it gives.
constexpr std::int64_t spare_detail = 4;

constexpr std::int64_t most_fingerprinted_images = 64;

}  // namespace

ImageDataset::ImageDataset(std::filesystem::path folder, std::vector<std::string> files,
                           std::vector<std::int32_t> classes, ImageSize size, Decoding decoding,
                           const Resize& resize, bool keep)
    : folder_(std::move(folder)),
      files_(std::move(files)),
      classes_(std::move(classes)),
      size_(size),
      decoding_(decoding),
      resize_(resize) {
  // The bicubic filter is a pretrained model's, which is to get just the pixels that PyTorch gives
  // it.
  if (!resize.bicubic) decoding_.least_side = spare_detail * std::max(size.height, size.width);
  if (!keep) {
    stamps_.resize(files_.size());
    for_each_file(std::ssize(files_),
                  [&](std::int64_t row) { stamps_[row] = FileStamp::of(folder_ / files_[row]); });
    return;
  }
  pixels_ = Tensor::empty({std::ssize(files_), size.bytes()}, {DType::uint8});
  for_each_file(std::ssize(files_), [&](std::int64_t row) {
    std::ranges::copy(decode(row).pixels, kept(row).begin());
  });
}

Batch ImageDataset::empty_batch(std::int64_t count, Device device) const {
  const Shape shape = {count, size_.height, size_.width, size_.channels};
  return {Tensor::empty(shape, {.device = device}).permute({0, 3, 1, 2}),
          classes_.empty() ? Tensor() : Tensor::empty({count}, {DType::int64, device})};
}

std::optional<std::int64_t> ImageDataset::class_of(std::int64_t row) const {
  if (classes_.empty()) return {};
  return classes_.at(row);
}

// Not the files' times, which a copy changes.
std::uint64_t ImageDataset::fingerprint() const {
  Fingerprint hash;
  hash.add(to_string(Shape{size_.channels, size_.height, size_.width}));
  hash.add_bytes(std::span(classes_));
  const std::int64_t step = 1 + size() / most_fingerprinted_images;
  for (std::int64_t row = 0; row < size(); ++row) {
    std::error_code missing;
    hash.add(files_[row]);
    hash.add(std::filesystem::file_size(folder_ / files_[row], missing));
    if (row % step != 0) continue;
    Image decoded = in_memory() ? Image() : decode(row);
    hash.add_bytes(in_memory() ? kept(row) : std::span(decoded.pixels));
  }
  return hash.value();
}

void ImageDataset::fill(const Batch& batch, std::span<const std::int64_t> rows) const {
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    float* out = batch.x.data<float>() + i * size_.bytes();
    if (in_memory()) {
      scale_bytes(std::as_bytes(kept(rows[i])), out);
    } else {
      const Image image = decode(rows[i]);
      scale_bytes(std::as_bytes(std::span(image.pixels)), out);
    }
    if (!classes_.empty()) batch.y.data<std::int64_t>()[i] = classes_[rows[i]];
  }
}

Image ImageDataset::decode(std::int64_t row) const {
  const std::filesystem::path file = folder_ / files_[row];
  Image image = read_listed_image(file, decoding_);
  if (!stamps_.empty()) FileStamp::of(file).expect_same(stamps_[row], file);
  return resize(std::move(image), size_, resize_);
}

std::span<std::uint8_t> ImageDataset::kept(std::int64_t row) const {
  return {pixels_.data<std::uint8_t>() + row * size_.bytes(),
          static_cast<std::size_t>(size_.bytes())};
}

}  // namespace reel
