#pragma once

#include <memory>

#include "reel/data/dataset.h"

namespace reel {

/// A shared pointer that does not own the data set.
inline std::shared_ptr<const Dataset> borrow(const Dataset& data) {
  return {std::shared_ptr<void>(), &data};
}

}  // namespace reel
