// Which images a folder holds, and what their places in it mean.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace reel {

/// Paths are relative to the folder, and in order.
struct ImageList {
  std::vector<std::string> files;
  /// One for each file, or none.
  std::vector<std::string> class_names;
};

struct ImageFolder {
  ImageList train, test;
  std::vector<std::string> skipped;
};

bool has_image_name(const std::filesystem::path& path);
bool folder_holds_images(const std::filesystem::path& folder);
ImageFolder list_images(const std::filesystem::path& folder, bool labelled);

}  // namespace reel
