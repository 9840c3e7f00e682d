// The leaves of the recursive factorisations: a few long rows, of which the first `rows` columns
// are on the diagonal.
#pragma once

#include <cstdint>

namespace reel::kernels::cpu {

template <class T>
struct Panel {
  T* data;
  std::int64_t rows, columns, row_stride;

  /// panel Q = L U, in place, with ones on U's diagonal. Step k exchanges columns k and swaps[k].
  void factorise_lu(std::int64_t* swaps) const;

  /// The same rows of Cholesky's upper factor, in place. Returns how many rows had a positive
  /// pivot before the first that had not.
  std::int64_t factorise_cholesky() const;
};

}  // namespace reel::kernels::cpu
