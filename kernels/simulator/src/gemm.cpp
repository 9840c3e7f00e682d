#include "gemm.h"

#include <algorithm>
#include <bit>
#include <type_traits>
#include <vector>

#include <cblas-netlib.h>

namespace reel::sim {
namespace {

std::vector<float> truncated(const Matrices<const float>& matrices, std::int64_t batch, int bits) {
  const std::uint32_t kept = ~std::uint32_t{0} << (float_fraction_bits - bits);
  const auto* bf16 = reinterpret_cast<const std::uint16_t*>(matrices.data);
  std::vector<float> values(matrices.elements(batch));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint32_t all = matrices.element_bytes == sizeof *bf16
                                  ? std::uint32_t{bf16[i]} << 16
                                  : std::bit_cast<std::uint32_t>(matrices.data[i]);
    values[i] = std::bit_cast<float>(all & kept);
  }
  return values;
}

template <class T, class Routine>
void multiply(const Gemm<T>& gemm, const T* a, const T* b, Routine routine) {
  const auto operation = [](bool transposed) { return transposed ? CblasTrans : CblasNoTrans; };
  const std::int64_t inner = gemm.a.transposed ? gemm.a.rows : gemm.a.columns;
  for (std::int64_t i = 0; i < gemm.batch; ++i) {
    routine(CblasColMajor, operation(gemm.a.transposed), operation(gemm.b.transposed), gemm.c.rows,
            gemm.c.columns, inner, gemm.alpha, a + i * gemm.a.stride, gemm.a.leading,
            b + i * gemm.b.stride, gemm.b.leading, gemm.beta, gemm.c.data + i * gemm.c.stride,
            gemm.c.leading);
  }
}

}  // namespace

template <class T>
const char* Gemm<T>::broken_rule() const {
  if (std::min({a.rows, a.columns, b.rows, b.columns, batch}) < 0) return "a size is negative";
  const auto too_short = [](const auto& x) { return x.leading < 1 || x.leading < x.rows; };
  if (too_short(a)) return "lda is less than 1 or than the rows of A";
  if (too_short(b)) return "ldb is less than 1 or than the rows of B";
  if (too_short(c)) return "ldc is less than 1 or than the rows of C";
  return nullptr;
}

template <class T>
bool Gemm<T>::outputs_overlap() const {
  // Matrices may interleave. Where does each later one start, in the columns of the first?
  for (std::int64_t i = 1; i < batch; ++i) {
    const std::int64_t column = i * c.stride / c.leading;
    const std::int64_t row = i * c.stride % c.leading;
    if (row < c.rows && column < c.columns) return true;
    if (row + c.rows > c.leading && column + 1 < c.columns) return true;
  }
  return false;
}

template <class T>
void Gemm<T>::run() const {
  if constexpr (std::is_same_v<T, double>) {
    multiply(*this, a.data, b.data, cblas_dgemm);
  } else if (fraction_bits < float_fraction_bits) {
    multiply(*this, truncated(a, batch, fraction_bits).data(),
             truncated(b, batch, fraction_bits).data(), cblas_sgemm);
  } else {
    multiply(*this, a.data, b.data, cblas_sgemm);
  }
}

template struct Gemm<float>;
template struct Gemm<double>;

}  // namespace reel::sim
