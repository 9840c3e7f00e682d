#pragma once

#include <type_traits>

#include <mma.h>

namespace reel::kernels::gpu {

namespace wmma = nvcuda::wmma;

/// load_matrix_sync from shared memory. For tf32 and bf16, nvcc (13.0) loses the address space, and
/// loads word by word through 64-bit addresses. So this spells out the same instruction with it.
template <class Use, int Depth, class T, class Layout, class Element>
__device__ void load_shared(wmma::fragment<Use, 16, 16, Depth, T, Layout>& fragment,
                            const Element* from, int stride) {
#ifdef __CUDA_ARCH__
  static_assert(sizeof fragment == 4 * sizeof(unsigned));
  constexpr bool is_a = std::is_same_v<Use, wmma::matrix_a>;
  constexpr bool by_rows = std::is_same_v<Layout, wmma::row_major>;
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(from));
  unsigned words[4];
#define REEL_LOAD(kind)                                                         \
  asm volatile("wmma.load." kind " {%0, %1, %2, %3}, [%4], %5;"                 \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) \
               : "r"(address), "r"(stride)                                      \
               : "memory")
#define REEL_LOAD_AS(type)                                               \
  if constexpr (is_a && by_rows) REEL_LOAD("a.sync.aligned.row." type);  \
  if constexpr (is_a && !by_rows) REEL_LOAD("a.sync.aligned.col." type); \
  if constexpr (!is_a && by_rows) REEL_LOAD("b.sync.aligned.row." type); \
  if constexpr (!is_a && !by_rows) REEL_LOAD("b.sync.aligned.col." type)
  if constexpr (Depth == 8) {
    REEL_LOAD_AS("m16n16k8.shared.tf32");
  } else {
    REEL_LOAD_AS("m16n16k16.shared.bf16");
  }
#undef REEL_LOAD_AS
#undef REEL_LOAD
  memcpy(&fragment, words, sizeof words);
#else
  wmma::load_matrix_sync(fragment, from, stride);
#endif
}

}  // namespace reel::kernels::gpu
