#pragma once

#include <cstdint>
#include <span>

#include "reel/core/tensor.h"

namespace reel {

/// Copies a CPU tensor with at least one dimension to `out`, row-major and without gaps.
void pack(const Tensor& tensor, void* out);

/// Copies `rows` of a CPU tensor to `out`, one after another, each row-major and without gaps.
void pack_rows(const Tensor& tensor, std::span<const std::int64_t> rows, void* out);

}  // namespace reel
