// What ranks and threads send each other, beside tensors: any value that converts to JSON, as CBOR.
// Unlike JSON's text, that keeps every byte of a string and every bit of a number.
#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "reel/core/tensor.h"

namespace reel {

std::string to_message(const nlohmann::json& value);
/// Bytes may follow the value.
nlohmann::json from_message(std::string_view message);

/// A dense tensor's dtype, shape and strides, and a new one on the CPU that has them.
nlohmann::json layout_of(const Tensor& tensor);
Tensor empty_with(const nlohmann::json& layout);

}  // namespace reel
