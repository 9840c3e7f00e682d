#pragma once

#include "reel/core/dtype.h"

namespace reel {

/// Whether the dtype has this very value. A floating-point one may round.
bool holds(DType dtype, double value);

}  // namespace reel
