// Checks of the lists of parameters that optimizers and clipping take. Errors are from `op`.
#pragma once

#include <string_view>
#include <vector>

#include "reel/autograd/var.h"

namespace reel::nn {

void expect_distinct(std::string_view op, const std::vector<Parameter>& parameters);

/// The dtype and device that they all have; the defaults if there are none.
TensorOptions common_options(std::string_view op, const std::vector<Parameter>& parameters);

}  // namespace reel::nn
