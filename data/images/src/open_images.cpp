#include <algorithm>
#include <numeric>
#include <set>

#include "reel/core/fail.h"
#include "reel/data/class_names.h"
#include "reel/data/image_folder.h"
#include "reel/data/images.h"
#include "reel/io/memory_budget.h"
#include "reel/io/text.h"

#include "each_file.h"
#include "image_dataset.h"

namespace reel {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t usual_side = 64;
constexpr std::int64_t longest_input_side = 8192;

void check(const ImageOptions& options) {
  const auto [shorter, longer] = std::minmax(options.height, options.width);
  if ((shorter != 0 || longer != 0) && (shorter < 1 || longer > longest_input_side)) {
    fail("open_images: the height and width must be from 1 to {}, or both 0; got {} and {}",
         longest_input_side, options.height, options.width);
  }
  if (const Levels levels = options.levels.value_or(Levels());
      levels.black < 0 || levels.white <= levels.black || levels.white > Levels().white) {
    fail("open_images: {} to {} is no range of 16-bit values", levels.black, levels.white);
  }
  if (options.channels != 0 && options.channels != 1 && options.channels != 3) {
    fail("open_images: images have 1 or 3 channels, not {}", options.channels);
  }
}

ImageSize choose_size(const fs::path& folder, const std::vector<std::string>& files,
                      const ImageOptions& options) {
  ImageSize size{options.height, options.width, options.channels};
  if (size.bytes() > 0) return size;

  std::vector<ImageSize> sizes(files.size());
  for_each_file(std::ssize(files), [&](std::int64_t i) {
    sizes[i] = read_listed_image(folder / files[i], {.header_only = true}).size;
  });
  if (size.channels == 0)
    size.channels = std::ranges::max(sizes, {}, &ImageSize::channels).channels;
  if (size.height == 0) {
    const ImageSize first = sizes.front();
    const bool alike = std::ranges::all_of(sizes, [&](const ImageSize& other) {
      return other.height == first.height && other.width == first.width;
    });
    const bool stays = alike && std::max(first.height, first.width) <= usual_side;
    size.height = stays ? first.height : usual_side;
    size.width = stays ? first.width : usual_side;
  }
  return size;
}

// Those of the darkest and the brightest thousandth, in a sample of the files.
Levels levels_of(const fs::path& folder, const std::vector<std::string>& files) {
  constexpr std::size_t most_sampled = 64;
  std::vector<std::int64_t> counts(Levels().white + 1);
  for (std::size_t i = 0; i < files.size(); i += 1 + files.size() / most_sampled) {
    read_listed_image(folder / files[i], {.histogram = &counts});
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  const auto without = [&](std::int64_t few) {
    return Levels{std::ranges::upper_bound(counts, few) - counts.begin(),
                  std::ranges::lower_bound(counts, counts.back() - few) - counts.begin()};
  };
  const Levels bulk = without(counts.back() / 1000);
  const Levels all = without(0);
  // Only what lies far beyond the rest, as a hot pixel does, is cut off.
  const std::int64_t reach = bulk.white > bulk.black ? 8 * (bulk.white - bulk.black) : all.white;
  const Levels used{std::max(all.black, bulk.black - reach),
                    all.white > bulk.white + reach ? bulk.white : all.white};
  return used.white > used.black && 4 * (used.white - used.black) < Levels().white ? used
                                                                                   : Levels();
}

void drop_unreadable(const fs::path& folder, ImageList& list, std::vector<std::string>& warnings) {
  std::vector<std::string> errors(list.files.size());
  for_each_file(std::ssize(errors), [&](std::int64_t i) {
    try {
      read_image(folder / list.files[i], {.least_side = 1});
    } catch (const Error& error) {
      errors[i] = error.what();
    }
  });
  ImageList kept;
  for (std::size_t i = 0; i < errors.size(); ++i) {
    if (!errors[i].empty()) continue;
    kept.files.push_back(list.files[i]);
    if (!list.class_names.empty()) kept.class_names.push_back(list.class_names[i]);
  }
  std::erase(errors, "");
  if (!errors.empty()) {
    warnings.push_back(fmt::format("passed over {}, such as {}",
                                   count_of(std::ssize(errors), "unreadable image"),
                                   errors.front()));
  }
  list = std::move(kept);
}

std::vector<std::string> classes_in(const ImageFolder& found, const ImageOptions& options) {
  std::set<std::string> distinct(found.train.class_names.begin(), found.train.class_names.end());
  for (const ImageList* list : {&found.test, &found.validation}) {
    distinct.insert(list->class_names.begin(), list->class_names.end());
  }
  std::vector<std::string> names(distinct.begin(), distinct.end());
  if (options.class_order == ClassOrder::numeric) sort_class_names(names);
  if (names.empty() || options.class_names.empty()) return names;
  return options.new_classes ? with_new_classes(options.class_names, names) : options.class_names;
}

}  // namespace

bool holds_images(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return folder_holds_images(path);
  return has_image_name(path) || (fs::is_regular_file(path, error) && is_image_file(path));
}

StoredData open_images(const fs::path& path, const ImageOptions& options) {
  check(options);
  std::error_code error;
  const bool single = !fs::is_directory(path, error);
  const fs::path folder = single ? path.parent_path() : path;
  ImageFolder found =
      single ? ImageFolder{.train = {.files = {path.filename()}}} : list_images(path, options);
  std::vector<std::string> warnings;
  for (ImageList* list : {&found.train, &found.test, &found.validation}) {
    if (options.skip_unreadable) drop_unreadable(folder, *list, warnings);
  }
  if (found.train.files.empty()) fail("{}: none of the images can be read", path.string());

  StoredData data{.class_names = classes_in(found, options),
                  .train_files = found.train.files,
                  .test_files = found.test.files,
                  .skipped_files = found.others,
                  .warnings = warnings};
  data.skipped_files.insert(data.skipped_files.end(), found.unplaced.begin(), found.unplaced.end());
  if (options.levels || options.version > 1) {
    data.levels = options.levels ? *options.levels : levels_of(folder, found.train.files);
  }

  const ImageSize size = choose_size(folder, found.train.files, options);
  std::int64_t room = memory_budget(options.memory_bytes) / size.bytes();  // in images
  const auto open = [&](const ImageList& list) {
    const bool keep = std::ssize(list.files) <= room;
    if (keep) room -= std::ssize(list.files);
    return std::make_shared<ImageDataset>(
        folder, list.files, match_classes(list.class_names, data.class_names, path.string()), size,
        Decoding{.levels = data.levels, .version = options.version}, options.resize, keep);
  };
  data.train = open(found.train);
  if (!found.test.files.empty()) data.test = open(found.test);
  if (!found.validation.files.empty()) data.validation = open(found.validation);
  return data;
}

Tensor load_image(const fs::path& path) {
  const Image image = read_image(path);
  const auto [height, width, channels] = image.size;
  return Tensor::from(image.pixels, {height, width, channels}).permute({2, 0, 1});
}

}  // namespace reel
