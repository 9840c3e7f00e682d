// Expanding compact data where it is used, as in Dataset::expand. Bits count from the lowest.
#pragma once

#include "reel/core/tensor.h"

namespace reel {

/// Writes each bit of the int64 `words` as 0 or 1 into float32 `out`. Both are contiguous.
void unpack_bits(const Tensor& out, const Tensor& words);

/// out[row, bit, plane] = that bit of words[row, plane, 0], less that of words[row, plane, 1].
/// `words` is int64 [rows, planes, 2], and `out` is float32. Both are contiguous.
void unpack_signed_planes(const Tensor& out, const Tensor& words);

/// result[row, j] = in[row, index[j]], or `fill` where the int32 index[j] is outside the columns.
Tensor gather_columns(const Tensor& in, const Tensor& index, double fill);

}  // namespace reel
