#include "reel/io/message.h"

namespace reel {

std::string to_message(const nlohmann::json& value) {
  std::string message;
  nlohmann::json::to_cbor(value, message);
  return message;
}

nlohmann::json from_message(std::string_view message) {
  return nlohmann::json::from_cbor(message, /*strict=*/false);
}

nlohmann::json layout_of(const Tensor& tensor) {
  const auto listed = [](const Dims& dims) { return std::vector(dims.begin(), dims.end()); };
  return nlohmann::json::array({tensor.dtype(), listed(tensor.shape()), listed(tensor.strides())});
}

Tensor empty_with(const nlohmann::json& layout) {
  const Shape shape(layout[1].get<std::vector<std::int64_t>>());
  const Strides strides(layout[2].get<std::vector<std::int64_t>>());
  return Tensor::empty({shape.numel()}, {layout[0].get<DType>()}).as_strided(shape, strides);
}

}  // namespace reel
