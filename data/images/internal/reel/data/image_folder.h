// Which pictures a folder holds, and what their places in it mean.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace reel {

/// Paths are relative to the folder, and in order.
struct PictureList {
  std::vector<std::string> files;
  /// One for each file, or none.
  std::vector<std::string> class_names;
};

struct PictureFolder {
  PictureList train, test;
  std::vector<std::string> skipped;
};

bool has_picture_name(const std::filesystem::path& path);
bool holds_pictures(const std::filesystem::path& folder);
PictureFolder list_pictures(const std::filesystem::path& folder, bool labelled);

}  // namespace reel
