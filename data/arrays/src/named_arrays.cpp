#include <algorithm>
#include <cstring>
#include <vector>

#include "reel/core/fail.h"
#include "reel/io/safetensors_header.h"
#include "reel/io/text.h"

#include "formats.h"

namespace reel {
namespace {

using Names = std::vector<std::string_view>;

// In lower case and without separators, so that X_train and xTrain are the same.
std::string squeezed(const std::string& name) {
  std::string result = lower_case(name);
  std::erase_if(result, [](char letter) { return std::strchr("_-. /", letter) != nullptr; });
  return result;
}

// Takes out the array named by one of `roles`, with `set` before or after it. Earlier roles win.
std::optional<StoredArray> take(NamedArrays& arrays, const Names& roles, std::string_view set) {
  for (const std::string_view role : roles) {
    for (const auto& [name, open] : arrays) {
      const std::string plain = squeezed(name);
      if (plain == std::string(role).append(set) || plain == std::string(set).append(role)) {
        return arrays.extract(name).mapped()();
      }
    }
  }
  return {};
}

std::optional<ArrayPair> take_pair(NamedArrays& arrays, const Names& sets) {
  for (const std::string_view set : sets) {
    if (auto x = take(arrays, {"x", "images", "inputs", "features", "data", "arr0"}, set)) {
      return ArrayPair{*x,
                       take(arrays, {"y", "labels", "label", "targets", "target", "arr1"}, set)};
    }
  }
  return {};
}

Element element_of(const safetensors::StoredType& type) {
  using enum Element::Kind;
  if (type.name == "BF16") return {bfloat, type.bytes};
  if (is_floating(type.dtype)) return {floating, type.bytes};
  if (type.dtype == DType::boolean) return {boolean, type.bytes};
  return {type.name.starts_with('U') ? unsigned_integer : signed_integer, type.bytes};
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
      if (entry.type.support == safetensors::Support::none) safetensors::refuse_type(*file, entry);
      return StoredArray{std::make_shared<TensorInFile>(file, entry.name), offset,
                         element_of(entry.type), entry.shape};
    };
  }
  return arrays;
}

ArraySets pick_arrays(NamedArrays arrays, const std::filesystem::path& path, int version,
                      std::vector<std::string>& left) {
  // Beside x_train, x is the whole from which the test set was drawn too.
  std::optional<ArrayPair> train =
      take_pair(arrays, version == 1 ? Names{"", "train"} : Names{"train", ""});
  std::optional<ArrayPair> test = take_pair(arrays, {"test", "val", "valid", "validation"});
  const std::optional<ArrayPair> validation =
      train && version > 1 ? take_pair(arrays, {"val", "valid", "validation"}) : std::nullopt;
  if (!train && !test && arrays.size() == 1) return {{arrays.begin()->second()}};
  for (const auto& entry : arrays) left.push_back(entry.first);
  if (train) return {*train, test, validation};
  if (test) return {*test};
  fail("{}: expected arrays named x and y, but it holds {}", path.string(),
       left.empty() ? "none" : list_of(left, 6));
}

}  // namespace reel
