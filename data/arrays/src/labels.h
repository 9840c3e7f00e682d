#pragma once

#include <cstdint>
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

/// The classes that the arrays hold between them; none if they hold values.
std::optional<Classes> find_classes(const std::vector<Rows>& labels, const ArrayOptions& options);

}  // namespace reel
