#pragma once

#include <memory>

#include "reel/data/dataset.h"

namespace reel {

/// The shape of one row's input.
Shape sample_shape(const Dataset& data);

/// The same rows, each input in another shape with as many numbers. Null stays null.
std::shared_ptr<const Dataset> reshaped(std::shared_ptr<const Dataset> data, const Shape& sample);

}  // namespace reel
