#pragma once

#include <array>
#include <cstdint>

#include "reel/kernels/launch.h"

namespace reel::kernels {

/// Copies the rows order[*cursor], order[*cursor + 1], ... of two tensors, and moves the cursor
/// past them. So the same launch, replayed, takes batch after batch.
struct NextRows {
  /// Of any dtype, dense with the rows outermost. The second pair may be undefined.
  std::array<Tensor, 2> out, in;
  Tensor order;        // int64 row numbers, all valid
  Tensor cursor;       // one int64
  std::int64_t phase;  // the cursor modulo the number of rows in `out`, which is not 0
};
void run(const Cpu&, const NextRows&);
void run(const Cuda&, const NextRows&);

inline std::int64_t bytes_per_row(const Tensor& rows) {
  return rows.defined() ? rows.numel() / rows.size(0) * size_of(rows.dtype()) : 0;
}

}  // namespace reel::kernels
