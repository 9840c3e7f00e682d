#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "reel/core/shape.h"

namespace reel {

/// A setting of an op that its tensors do not show, such as a stride.
using AttributeValue = std::variant<std::int64_t, double, Dims>;

/// Such a setting with its name, for graphs and export.
struct Attribute {
  std::string_view name;
  AttributeValue value;
};

}  // namespace reel
