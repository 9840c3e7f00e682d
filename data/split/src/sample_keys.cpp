#include "reel/data/sample_keys.h"

#include <array>
#include <charconv>

#include <fmt/ranges.h>

#include "reel/io/json.h"

namespace reel {
namespace {

constexpr const char* resize_key = "resize";
constexpr std::array<std::string_view, 3> resize_modes{"stretch", "crop", "pad"};

}  // namespace

Shape stored_shape(const Preprocessing& preprocessing, const Shape& input) {
  const auto entry = preprocessing.find(shape_key);
  if (entry == preprocessing.end()) return input;
  const std::string_view text = entry->second;
  Shape shape;
  for (const char* at = text.begin(); at < text.end() && shape.size() < Shape::max_rank; ++at) {
    std::int64_t size = 0;
    at = std::from_chars(at, text.end(), size).ptr;
    shape.push_back(size);
    if (size < 1 || at == text.end()) break;
  }
  if (shape.numel() != input.numel()) {
    fail("damaged preprocessing: samples of shape '{:.60}' for the input {}", text,
         to_string(input));
  }
  return shape;
}

void store_shape(Preprocessing& preprocessing, const Shape& shape) {
  preprocessing[shape_key] = fmt::format("{}", fmt::join(shape, ","));
}

Resize stored_resize(const Preprocessing& preprocessing) {
  const auto entry = preprocessing.find(resize_key);
  if (entry == preprocessing.end()) return {};
  return read_json(entry->second, "damaged preprocessing", [](const nlohmann::json& stored) {
    const auto* mode = std::ranges::find(resize_modes, stored.at("mode").get<std::string>());
    if (mode == resize_modes.end()) fail("it has an unknown way to resize");
    return Resize{static_cast<Resize::Mode>(mode - resize_modes.begin()), stored.at("crop_share"),
                  stored.at("bicubic"), stored.at("rounds_to_even")};
  });
}

void store_resize(Preprocessing& preprocessing, const Resize& resize) {
  preprocessing[resize_key] = nlohmann::json{
      {"mode", resize_modes.at(static_cast<int>(resize.mode))},
      {"crop_share", resize.crop_share},
      {"bicubic", resize.bicubic},
      {"rounds_to_even",
       resize.rounds_to_even}}.dump();
}

}  // namespace reel
