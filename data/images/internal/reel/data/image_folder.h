// Which images a folder holds, and what their places in it mean.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reel/data/images.h"

namespace reel {

/// Paths are relative to the folder, and in order.
struct ImageList {
  std::vector<std::string> files;
  /// One for each file, or none.
  std::vector<std::string> class_names;
};

struct ImageFolder {
  ImageList train, test, validation;
  /// Files that are no JPEG or PNG, and images that are in none of the lists.
  std::vector<std::string> others, unplaced;
};

bool has_image_name(const std::filesystem::path& path);
bool folder_holds_images(const std::filesystem::path& folder);
ImageFolder list_images(const std::filesystem::path& folder, const ImageOptions& options);

}  // namespace reel
