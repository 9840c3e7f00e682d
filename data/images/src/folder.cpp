#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include <fnmatch.h>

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

  // Without the folders that only wrap the rest, as those of an archive do.
  Level unwrapped() const {
    if (folders.size() != 1 || !loose.empty()) return *this;
    const Level inner = inside(folders.begin()->first);
    return inner.folders.empty() ? *this : inner.unwrapped();
  }

  bool shares_a_folder_with(const Level& other) const {
    return std::ranges::any_of(
        folders, [&](const auto& entry) { return other.folders.contains(entry.first); });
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

enum class Split : std::uint8_t { none, train, validation, test };

// By a word of the name: "train", "seg_train", "Training Set", "testset". Not "trains" or "valley".
Split split_named(const std::string& name) {
  const auto has = [lower = lower_case(name)](const std::string& words) {
    const std::string pattern = "?(*[^a-z])@(" + words + ")?(set|data|images)?([^a-z]*)";
    return fnmatch(pattern.c_str(), lower.c_str(), FNM_EXTMATCH) == 0;
  };
  if (has("train|training")) return Split::train;
  if (has("test|testing")) return Split::test;
  return has("val|valid|validation|dev|eval") ? Split::validation : Split::none;
}

// A split holds class folders, and shares them with the training set. Its name tells only which it
// is.
std::optional<ImageFolder> sort_into_splits(const Level& level, const fs::path& folder,
                                            int version) {
  std::map<Split, std::string> names;
  for (const auto& entry : level.folders) {
    const Split split = split_named(entry.first);
    const bool is_new = names.try_emplace(split, entry.first).second;
    if (is_new || split == Split::none || !names.contains(Split::train)) continue;
    fail("{}: both {}/ and {}/ sound like one split; name the folders with --data and --test-data",
         folder.string(), names.at(split), entry.first);
  }
  if (!names.contains(Split::train)) return {};
  const Level train = level.inside(names.at(Split::train)).unwrapped();
  if (train.folders.empty()) {
    if (!names.contains(Split::test)) return {};  // a class of trains
    fail("{}: {}/ holds images but no folders; put each class in a folder of its own",
         folder.string(), names.at(Split::train));
  }
  const auto labelled = [&](Split split) {
    if (!names.contains(split)) return ImageList();
    const Level other = level.inside(names.at(split)).unwrapped();
    return version == 1 || other.shares_a_folder_with(train) ? other.by_class() : ImageList();
  };
  ImageFolder splits{train.by_class(), labelled(Split::test), labelled(Split::validation)};
  if (splits.test.files.empty()) std::swap(splits.test, splits.validation);
  if (version == 1) splits.validation = {};
  return splits;
}

// They may be splits with other names, or classes that are sorted further.
void refuse_twins(const Level& level, const fs::path& folder) {
  const auto names_in = [&](const std::string& name) {
    Files names;
    const Level inner = level.inside(name).unwrapped();
    for (const auto& entry : inner.folders) names.push_back(entry.first);
    return inner.loose.empty() ? names : Files();
  };
  const Files inner = names_in(level.folders.begin()->first);
  const auto is_twin = [&](const auto& entry) { return names_in(entry.first) == inner; };
  const auto is_split = [](const std::string& name) { return split_named(name) != Split::none; };
  if (level.folders.size() > 3 || inner.size() < 2 ||
      !std::ranges::all_of(level.folders, is_twin) || std::ranges::any_of(inner, is_split)) {
    return;
  }
  fail(
      "{}: each of its folders holds {}; if those are the classes, name the splits with --data and "
      "--test-data, and else pass --top-classes",
      folder.string(), list_of(inner, 4));
}

ImageFolder sort_into_classes(const Level& level, const fs::path& folder,
                              const ImageOptions& options) {
  if (!options.top_classes) {
    if (auto splits = sort_into_splits(level, folder, options.version)) return *splits;
    if (level.folders.size() > 1 && options.class_names.empty() && options.version > 1)
      refuse_twins(level, folder);
  }
  if (level.folders.empty()) return {{level.loose}};
  if (level.folders.size() > 1) return {level.by_class()};

  // One folder is a single class, or only wraps the rest, as from an archive; or it is a stray one.
  const auto& [name, files] = *level.folders.begin();
  if (level.loose.size() >= files.size()) return {{level.loose}};
  const Level inner = level.inside(name);
  if (inner.folders.empty()) return {level.by_class()};
  return sort_into_classes(inner, folder, options);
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

ImageFolder list_images(const fs::path& folder, const ImageOptions& options) {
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

  ImageFolder result =
      options.labelled ? sort_into_classes({images, 0}, folder, options) : ImageFolder{{images}};
  std::set<std::string_view> used;
  for (const ImageList* list : {&result.train, &result.test, &result.validation}) {
    used.insert(list->files.begin(), list->files.end());
  }
  result.others = std::move(others);
  for (const std::string& file : images) {
    if (!used.contains(file)) result.unplaced.push_back(file);
  }
  return result;
}

}  // namespace reel
