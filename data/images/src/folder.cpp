#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "reel/core/fail.h"
#include "reel/data/image_folder.h"
#include "reel/io/text.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<std::string>;

constexpr std::size_t deepest_nesting = 32;

bool has_extension(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::find(extensions, lower_case(path.extension())) != extensions.end();
}

bool is_other_image(const fs::path& path) {
  return has_extension(
      path, {".bmp", ".gif", ".webp", ".tif", ".tiff", ".heic", ".avif", ".pgm", ".ppm"});
}

bool is_hidden(const std::string& name) { return name.starts_with('.') || name == "__MACOSX"; }

// Calls `visit` with the path of each file, from `prefix` on, until it returns false. Links are
// followed, unless they lead back to one of the folders `above`.
template <class Visit>
bool walk(const fs::path& folder, const std::string& prefix, std::vector<fs::path> above,
          const Visit& visit) {
  std::error_code error;
  const fs::path real = fs::canonical(folder, error);
  if (std::ranges::find(above, real) != above.end()) return true;
  above.push_back(real);
  if (above.size() > deepest_nesting) {
    fail("{}: folders are nested deeper than the limit of {}", folder.string(), deepest_nesting);
  }
  const fs::directory_iterator entries(folder, error);
  if (error) fail("cannot read {}: {}", folder.string(), error.message());
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    if (is_hidden(name) || entry.is_other(error)) continue;
    const bool goes_on = entry.is_directory(error)
                             ? walk(entry.path(), prefix + name + "/", above, visit)
                             : visit(prefix + name);
    if (!goes_on) return false;
  }
  return true;
}

// The images below one folder, by the folder that comes next in their paths.
struct Level {
  Level(const Files& files, std::size_t prefix_length) : prefix_length_(prefix_length) {
    for (const std::string& file : files) {
      const std::size_t slash = file.find('/', prefix_length);
      if (slash == std::string::npos) {
        loose.push_back(file);
      } else {
        folders[file.substr(prefix_length, slash - prefix_length)].push_back(file);
      }
    }
  }

  Level inside(const std::string& name) const {
    return {folders.at(name), prefix_length_ + name.size() + 1};
  }

  // The first of these folders, in any letter case, that has class folders in it.
  std::optional<Level> with_classes(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      for (const auto& entry : folders) {
        if (lower_case(entry.first) != name) continue;
        if (Level level = inside(entry.first); !level.folders.empty()) return level;
      }
    }
    return {};
  }

  bool has(std::string_view name) const {
    return std::ranges::any_of(folders,
                               [&](const auto& entry) { return lower_case(entry.first) == name; });
  }

  ImageList by_class() const {
    ImageList list;
    for (const auto& [name, files] : folders) {
      list.files.insert(list.files.end(), files.begin(), files.end());
      list.class_names.resize(list.files.size(), name);
    }
    return list;
  }

  Files loose;
  std::map<std::string, Files> folders;

 private:
  std::size_t prefix_length_;
};

ImageFolder sort_into_classes(const Level& level, const fs::path& folder) {
  if (const auto train = level.with_classes({"train", "training"})) {
    const auto test = level.with_classes({"test", "testing", "val", "valid", "validation"});
    return {train->by_class(), test ? test->by_class() : ImageList()};
  }
  if (level.has("train") && level.has("test")) {
    fail("{}: train/ holds images but no folders; put each class in a folder of its own",
         folder.string());
  }
  if (level.folders.empty()) return {{level.loose}};
  if (level.folders.size() > 1) return {level.by_class()};

  // One folder is a single class, or only wraps the rest, as from an archive; or it is a stray one.
  const auto& [name, files] = *level.folders.begin();
  if (level.loose.size() >= files.size()) return {{level.loose}};
  const Level inner = level.inside(name);
  if (inner.folders.empty()) return {level.by_class()};
  return sort_into_classes(inner, folder);
}

// A whole folder of them is a class, or a data set, that would go missing.
void refuse_other_formats(const Files& others, const Files& images, const fs::path& folder) {
  std::set<fs::path> with_images;
  for (const std::string& file : images) with_images.insert(fs::path(file).parent_path());
  for (const fs::path file : others) {
    if (!is_other_image(file) || with_images.contains(file.parent_path())) continue;
    if (!images.empty() && !file.has_parent_path()) continue;
    fail("{}: only JPEG and PNG images are read, and its folder has none; convert them",
         (folder / file).string());
  }
}

}  // namespace

bool has_image_name(const fs::path& path) {
  return has_extension(path, {".jpg", ".jpeg", ".jpe", ".jfif", ".png"});
}

bool folder_holds_images(const fs::path& folder) {
  return !walk(folder, "", {}, [](const std::string& file) {
    return !has_image_name(file) && !is_other_image(file);
  });
}

ImageFolder list_images(const fs::path& folder, bool labelled) {
  Files images;
  Files others;
  walk(folder, "", {}, [&](const std::string& file) {
    (has_image_name(file) ? images : others).push_back(file);
    return true;
  });
  std::ranges::sort(images);
  std::ranges::sort(others);
  refuse_other_formats(others, images, folder);
  if (images.empty()) fail("{}: the folder holds no JPEG or PNG images", folder.string());

  ImageFolder result = labelled ? sort_into_classes({images, 0}, folder) : ImageFolder{{images}};
  std::set<std::string_view> used(result.train.files.begin(), result.train.files.end());
  used.insert(result.test.files.begin(), result.test.files.end());
  result.skipped = std::move(others);
  for (const std::string& file : images) {
    if (!used.contains(file)) result.skipped.push_back(file);
  }
  return result;
}

}  // namespace reel
