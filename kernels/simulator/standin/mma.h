// Stands in for <mma.h>: fragments of 16 x 16 sums in float32, of tf32 or bf16 operands.
//
// A lane has 2 x 4 of the sums, and the 2 rows of A and 4 columns of B that those need. No element
// can be named, so a kernel cannot come to depend on this layout, which is not a GPU's.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include <cuda_bf16.h>

#include "cuda_runtime.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
namespace precision {
struct tf32;
}
enum layout_t : std::uint8_t { mem_row_major, mem_col_major };

/// To the nearest, and a tie away from zero.
inline float __float_to_tf32(float x) {
  return x != x ? x : std::bit_cast<float>((std::bit_cast<std::uint32_t>(x) + 0x1000) & ~0x1FFFU);
}

template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment {
  static constexpr bool is_a = std::is_same_v<Use, matrix_a>;
  static constexpr bool is_tf32 = std::is_same_v<T, precision::tf32>;
  static_assert(M == 16 && N == 16 && (is_tf32 || std::is_same_v<T, __nv_bfloat16>) &&
                K == (is_tf32 ? 8 : 16));
  float simulated[is_a ? 2 : 4][K];
};
template <int M, int N, int K>
struct fragment<accumulator, M, N, K, float, void> {
  float simulated[2][4];
};

template <int K>
using simulated_sums = fragment<accumulator, 16, 16, K, float>;

template <int K>
void fill_fragment(simulated_sums<K>& sums, float value) {
  for (auto& row : sums.simulated) {
    for (float& sum : row) sum = value;
  }
}

template <class Use, int K, class T, class Layout, class Element>
void load_matrix_sync(fragment<Use, 16, 16, K, T, Layout>& to, const Element* from,
                      unsigned stride) {
  using Fragment = fragment<Use, 16, 16, K, T, Layout>;
  static_assert(std::is_same_v<Element, std::conditional_t<Fragment::is_tf32, float, T>>);
  constexpr bool along_k = Fragment::is_a == std::is_same_v<Layout, row_major>;
  const int lane = reel::sim::position.lane;
  reel::sim::load_fragment(
      to.simulated[0], {from, sizeof(Element), stride, along_k ? 16 : K, along_k ? K : 16}, along_k,
      Fragment::is_a ? lane / 4 * 2 : lane % 4 * 4, Fragment::is_a ? 2 : 4);
}

template <int K>
void store_matrix_sync(float* to, const simulated_sums<K>& sums, unsigned stride, layout_t layout) {
  reel::sim::store_fragment({to, sizeof(float), stride, 16, 16}, layout == mem_row_major,
                            sums.simulated[0]);
}

template <int K, class T, class LayoutA, class LayoutB>
void mma_sync(simulated_sums<K>& d, const fragment<matrix_a, 16, 16, K, T, LayoutA>& a,
              const fragment<matrix_b, 16, 16, K, T, LayoutB>& b, const simulated_sums<K>& c) {
  d = c;
  reel::sim::multiply_fragments(d.simulated[0], a.simulated[0], b.simulated[0], K);
}

}  // namespace nvcuda::wmma

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
