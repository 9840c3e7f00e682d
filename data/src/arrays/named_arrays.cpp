#include <algorithm>
#include <cstring>
#include <vector>

#include "reel/core/fail.h"

#include "arrays/formats.h"
#include "excerpt.h"
#include "names.h"
#include "safetensors_header.h"

namespace reel {
namespace {

using Names = std::vector<std::string_view>;

// In lower case and without separators, so that X_train and xTrain are the same.
std::string squeezed(const std::string& name) {
  std::string result = lower_case(name);
  std::erase_if(result, [](char letter) { return std::strchr("_-. /", letter) != nullptr; });
  return result;
}

// The array named by one of `roles`, with `set` before or after it. Earlier roles win.
std::optional<StoredArray> find(const NamedArrays& arrays, const Names& roles,
                                std::string_view set) {
  for (const std::string_view role : roles) {
    for (const auto& [name, open] : arrays) {
      const std::string plain = squeezed(name);
      if (plain == std::string(role).append(set) || plain == std::string(set).append(role)) {
        return open();
      }
    }
  }
  return {};
}

std::optional<ArrayPair> find_pair(const NamedArrays& arrays, const Names& sets) {
  for (const std::string_view set : sets) {
    if (auto x = find(arrays, {"x", "images", "inputs", "features", "data", "arr0"}, set)) {
      return ArrayPair{*x,
                       find(arrays, {"y", "labels", "label", "targets", "target", "arr1"}, set)};
    }
  }
  return {};
}

Element element_of(const safetensors::StoredType& type) {
  using enum Element::Kind;
  if (type.name == "BF16") return {bfloat, type.bytes};
  if (is_floating(type.dtype)) return {floating, type.bytes};
  if (type.dtype == DType::boolean) return {boolean, type.bytes};
  return {type.dtype == DType::uint8 ? unsigned_integer : signed_integer, type.bytes};
}

class TensorInFile final : public ByteSource {
 public:
  TensorInFile(std::shared_ptr<InputFile> file, const std::string& tensor)
      : ByteSource(fmt::format("{}, array {}", file->name(), excerpt(tensor))),
        file_(std::move(file)) {}

  std::int64_t read_some(std::int64_t offset, std::span<std::byte> bytes) override {
    return file_->read_some_at(offset, bytes);
  }

 private:
  std::shared_ptr<InputFile> file_;
};

}  // namespace

NamedArrays open_safetensors(const std::filesystem::path& path) {
  const auto file = std::make_shared<InputFile>(path);
  const safetensors::Header header = safetensors::read_header(*file);
  NamedArrays arrays;
  for (const safetensors::Entry& entry : header.entries) {
    const std::int64_t offset = file->size() - header.entries.back().end + entry.begin;
    arrays[entry.name] = [=] {
      return StoredArray{std::make_shared<TensorInFile>(file, entry.name), offset,
                         element_of(entry.type), entry.shape};
    };
  }
  return arrays;
}

ArraySets pick_arrays(const NamedArrays& arrays, const std::filesystem::path& path) {
  std::optional<ArrayPair> train = find_pair(arrays, {"", "train"});
  std::optional<ArrayPair> test = find_pair(arrays, {"test", "val", "valid", "validation"});
  if (train) return {*train, test};
  if (test) return {*test};
  if (arrays.size() == 1) return {{arrays.begin()->second()}};

  std::vector<std::string> names;
  for (const auto& entry : arrays) names.push_back(entry.first);
  fail("{}: expected arrays named x and y, but it holds {}", path.string(),
       names.empty() ? "none" : list_of(names, 6));
}

}  // namespace reel
