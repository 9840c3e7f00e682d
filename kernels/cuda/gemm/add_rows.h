#pragma once

#include <cstdint>

#include "reel/kernels/launch.h"

namespace reel::kernels::gpu {

/// Sums, in one launch, the `rows` tensors like `out` that lie at the start of the workspace.
void add_rows_of_workspace(const Cuda& cuda, const Tensor& out, std::int64_t rows, bool accumulate);

}  // namespace reel::kernels::gpu
