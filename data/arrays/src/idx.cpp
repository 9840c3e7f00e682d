#include <algorithm>
#include <array>
#include <vector>

#include "reel/core/fail.h"
#include "reel/io/text.h"

#include "formats.h"

namespace reel {
namespace {

namespace fs = std::filesystem;

std::optional<Element> element_of(char type) {
  using enum Element::Kind;
  switch (type) {
    case 0x08: return Element{unsigned_integer, 1, true};
    case 0x09: return Element{signed_integer, 1, true};
    case 0x0B: return Element{signed_integer, 2, true};
    case 0x0C: return Element{signed_integer, 4, true};
    case 0x0D: return Element{floating, 4, true};
    case 0x0E: return Element{floating, 8, true};
    default: return {};
  }
}

bool name_has(const fs::path& path, std::string_view part) {
  return lower_case(path.filename()).find(part) != std::string::npos;
}

bool is_idx_file(const fs::path& path) {
  if (std::error_code error; !fs::is_regular_file(path, error)) return false;
  if (path.filename().string().starts_with('.')) return false;
  if (has_idx_name(path)) return true;  // so that a damaged one is reported, not passed over
  try {
    return is_idx(first_bytes(path, 4));
  } catch (const Error&) {
    return false;
  }
}

// Without the archives that lie unpacked beside themselves.
std::vector<fs::path> idx_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(folder, error)) {
    const bool unpacked = path.has_extension() && is_idx_file(folder / path.stem());
    if (!unpacked && is_idx_file(path)) files.push_back(path);
  }
  if (error) fail("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
}

bool is_for_testing(const StoredArray& array) {
  return name_has(array.name(), "t10k") || name_has(array.name(), "test");
}

[[noreturn]] void fail_as_ambiguous(const std::vector<StoredArray>& arrays) {
  std::vector<std::string> names;
  names.reserve(arrays.size());
  for (const StoredArray& array : arrays) names.push_back(fs::path(array.name()).filename());
  fail("{}: cannot tell which of {} belong together; name the inputs and their labels file",
       fs::path(arrays.front().name()).parent_path().string(), list_of(names, 6));
}

// Names decide, and where they do not, the numbers of rows.
ArrayPair with_labels(const StoredArray& x, std::vector<StoredArray> labels) {
  std::erase_if(labels, [&](const auto& y) { return is_for_testing(y) != is_for_testing(x); });
  if (labels.empty()) return {x};
  const auto differs = [&](const StoredArray& y) { return y.shape[0] != x.shape[0]; };
  if (std::ranges::all_of(labels, differs)) return {x, labels.front()};  // refused for that later
  std::erase_if(labels, differs);
  if (labels.size() > 1) fail_as_ambiguous(labels);
  return {x, labels.front()};
}

}  // namespace

bool is_idx(std::string_view start) {
  return start.size() >= 4 && start[0] == 0 && start[1] == 0 && element_of(start[2]) &&
         start[3] >= 1 && start[3] <= Shape::max_rank;
}

bool has_idx_name(const fs::path& path) {
  const std::string name = lower_case(path.filename());
  return name.ends_with("-ubyte") || name.ends_with("-ubyte.gz") || name.ends_with(".idx");
}

StoredArray open_idx(const fs::path& path) {
  StoredArray array{open_bytes(path)};
  std::array<char, 4> magic{};
  array.source->read(0, std::as_writable_bytes(std::span(magic)));
  const std::optional<Element> element = element_of(magic[2]);
  if (!element || !is_idx({magic.data(), magic.size()})) {
    fail("{}: not an IDX file: it does not start with two zeros, a type and a rank", array.name());
  }
  array.element = *element;

  std::vector<std::uint32_t> sizes(magic[3]);
  const std::span<std::byte> size_bytes = std::as_writable_bytes(std::span(sizes));
  array.source->read(magic.size(), size_bytes);
  make_native({Element::Kind::unsigned_integer, 4, true}, size_bytes);
  for (const std::uint32_t size : sizes) array.shape.push_back(size);
  array.offset = std::ssize(magic) + std::ssize(size_bytes);

  std::int64_t bytes = 0;
  try {
    bytes = array.bytes();
  } catch (const Error& cause) {
    fail("{}: {}", array.name(), cause.what());
  }
  array.source->expect_size(array.offset + bytes);
  return array;
}

ArrayPair open_idx_pair(const fs::path& path) {
  ArrayPair pair{open_idx(path)};
  std::string name = path.filename();
  const std::size_t images = name.find("images");
  if (images == std::string::npos) return pair;
  name.replace(images, 6, "labels");
  if (const std::size_t rank = name.find("idx3"); rank != std::string::npos) name[rank + 3] = '1';
  if (is_idx_file(path.parent_path() / name)) pair.y = open_idx(path.parent_path() / name);
  return pair;
}

bool holds_idx_files(const fs::path& folder) { return !idx_files_in(folder).empty(); }

ArraySets open_idx_folder(const fs::path& folder) {
  std::vector<StoredArray> inputs;
  std::vector<StoredArray> labels;
  for (const fs::path& path : idx_files_in(folder)) {
    const StoredArray array = open_idx(path);
    (array.shape.size() == 1 ? labels : inputs).push_back(array);
  }
  if (inputs.empty()) {
    fail("{}: no IDX file in the folder holds inputs, with two dimensions or more",
         folder.string());
  }
  if (inputs.size() == 1) return {with_labels(inputs[0], labels)};

  const auto training_first = [](const StoredArray& x) {
    return std::pair(is_for_testing(x), -x.shape[0]);
  };
  std::ranges::sort(inputs, {}, training_first);
  if (inputs.size() > 2 || training_first(inputs[0]) == training_first(inputs[1])) {
    fail_as_ambiguous(inputs);
  }
  return {with_labels(inputs[0], labels), with_labels(inputs[1], labels)};
}

}  // namespace reel
