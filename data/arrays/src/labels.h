#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reel/data/arrays.h"

#include "rows.h"

namespace reel {

struct Classes {
  std::vector<std::string> names;
  /// For each array of labels, each row's index among the names.
  std::vector<std::vector<std::int32_t>> of_rows;
};

/// The classes of pixels.
struct Masks {
  std::vector<std::string> names;
  /// For each value that occurs, its index among the names.
  std::map<float, std::int32_t> classes;
};

/// None unless the labels are masks for images of this shape, [N, C, H, W].
std::optional<Masks> find_masks(const std::vector<Rows>& labels, const Shape& images,
                                const ArrayOptions& options);

/// The classes that the arrays hold between them; none if they hold values.
std::optional<Classes> find_classes(const std::vector<Rows>& labels, const ArrayOptions& options);

}  // namespace reel
