// Data sets of JPEG and PNG images, and augmentation for images from any source.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reel/data/stored_data.h"

namespace reel {

/// How open_images reads.
struct ImageOptions {
  /// Images are resized to this size. With 0 and 0, images that all have one size of at most
  /// 64 x 64 keep it, and others become 64 x 64.
  std::int64_t height = 0, width = 0;
  /// 1 or 3; with 0, it is 1 if every image is grey.
  std::int64_t channels = 0;
  /// Number the classes as here, such as a model's; any other class folder is an error. The default
  /// is the folders' names in order, by value if all are numbers.
  std::vector<std::string> class_names = {};
  /// False takes every image below the folder, without labels.
  bool labelled = true;
  /// Images that take more than this as bytes are decoded for each batch, not once. The default
  /// is a quarter of the context's memory limit, or of the machine's memory.
  std::optional<std::int64_t> memory_bytes = {};
  /// Without class_names.
  ClassOrder class_order = ClassOrder::numeric;
  /// With as many classes as class_names, new ones take the numbers of those that are absent.
  bool new_classes = false;
  /// As in ReadOptions.
  bool skip_unreadable = false, top_classes = false;
  /// By default the whole range, unless the training images use less than a quarter of it.
  std::optional<Levels> levels = {};
  /// As in DataOptions.
  int version = data_version;
  Resize resize = {};
};

/// Whether open_images is the reader for this: an image, or a folder with one somewhere below.
bool holds_images(const std::filesystem::path& path);

/// Opens a folder with one folder for each class, or with such folders for training, validation and
/// testing. A folder of images, or one image, has no labels. Batches are [N, C, H, W], from 0 to 1,
/// and channels last in memory. PyTorch: torchvision.datasets.ImageFolder
StoredData open_images(const std::filesystem::path& path, const ImageOptions& options = {});

/// One image as it is, turned upright and without transparency: uint8 [1 or 3, H, W], channels last
/// in memory. PyTorch: torchvision.io.decode_image
Tensor load_image(const std::filesystem::path& path);

/// Rows whose x is grey or RGB images from 0 to 1, brought to `shape`, [C, H, W], as their files
/// would be. Those that have the shape already stay as they are.
std::shared_ptr<const Dataset> resized_images(std::shared_ptr<const Dataset> images,
                                              const Shape& shape, const Resize& resize);

/// Random changes to any data set whose x is [N, C, H, W]. They happen only in a Loader with
/// `augment` set, as in fit's training steps. Masks move with their images.
class AugmentedImages final : public Dataset {
 public:
  AugmentedImages(std::shared_ptr<const Dataset> images, AugmentOptions options);
  /// `images` must outlive this.
  AugmentedImages(const Dataset& images, AugmentOptions options);
  AugmentedImages(const Dataset&& images, AugmentOptions options) = delete;

  std::int64_t size() const override { return images_->size(); }
  Batch empty_batch(std::int64_t count, Device device) const override;
  std::optional<std::int64_t> class_of(std::int64_t row) const override;
  std::optional<std::int64_t> group_of(std::int64_t row) const override;
  std::uint64_t fingerprint() const override;

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override;
  void fill_augmented(const Batch& batch, std::span<const std::int64_t> rows,
                      std::span<const RandomStream> streams) const override;

  std::shared_ptr<const Dataset> images_;
  AugmentOptions options_;
};

}  // namespace reel
