#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "reel/data/dataset.h"
#include "reel/io/input_file.h"

#include "image.h"

namespace reel {

/// Image files, with a class for each or for none.
class ImageDataset final : public Dataset {
 public:
  /// With `keep`, all are decoded now; otherwise whenever a batch needs them.
  ImageDataset(std::filesystem::path folder, std::vector<std::string> files,
               std::vector<std::int32_t> classes, ImageSize size, Decoding decoding,
               const Resize& resize, bool keep);

  std::int64_t size() const override { return std::ssize(files_); }
  Batch empty_batch(std::int64_t count, Device device) const override;
  bool in_memory() const override { return pixels_.defined(); }
  std::optional<std::int64_t> class_of(std::int64_t row) const override;
  std::uint64_t fingerprint() const override;

 private:
  void fill(const Batch& batch, std::span<const std::int64_t> rows) const override;
  Image decode(std::int64_t row) const;
  std::span<std::uint8_t> kept(std::int64_t row) const;

  std::filesystem::path folder_;
  std::vector<std::string> files_;
  std::vector<std::int32_t> classes_;
  ImageSize size_;
  Decoding decoding_;
  Resize resize_;
  Tensor pixels_;                  // uint8 [N, H * W * C]
  std::vector<FileStamp> stamps_;  // of files that are decoded again and again
};

}  // namespace reel
