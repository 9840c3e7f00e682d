#include "cpu/gemm/sparse_rows.h"

#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm/sparse_rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/gemm/panel_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reel::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr int strip_vectors = 8;  // enough chains to hide the latency of a multiply-add

// Each multiply-add loads its own vector of b, so b must be in the first-level cache.
template <class T>
void multiply(const SparseStripGemm<T>& product) {
  const hn::ScalableTag<T> d;
  const T* value = product.a.values;
  const std::uint8_t* depth = product.a.depths;
  const std::int64_t panel_stride = product.b.panel_stride;
  Lookahead next_b = *product.next_b;
  for (std::int64_t row = 0; row < product.a.rows; ++row) {
    if (!next_b.done()) next_b.prefetch();
    if (!product.result->done()) product.result->prefetch();
    T* place = product.sums + row * product.sums_stride;
    hn::Vec<decltype(d)> sums[strip_vectors];
    REEL_UNROLLED for (int v = 0; v < strip_vectors; ++v) {
      sums[v] = product.accumulate ? hn::Load(d, place + v * lanes<T>) : hn::Zero(d);
      __builtin_prefetch(place + product.sums_stride + v * lanes<T>, 1);
    }
    REEL_ROLLED for (const T* end = value + product.a.counts[row]; value < end; ++value, ++depth) {
      const auto factor = hn::Set(d, *value);
      const T* b = product.b.data + *depth * width<T>;
      REEL_UNROLLED for (int v = 0; v < strip_vectors; ++v) {
        const T* vector = b + v / panel_vectors * panel_stride + v % panel_vectors * lanes<T>;
        sums[v] = hn::MulAdd(factor, hn::Load(d, vector), sums[v]);
      }
    }
    REEL_UNROLLED for (int v = 0; v < strip_vectors; ++v) {
      hn::Store(sums[v], d, place + v * lanes<T>);
    }
  }
}

std::tuple<SparseStrips<float>, SparseStrips<double>> both_strips() {
  return {{strip_vectors * lanes<float>, multiply<float>},
          {strip_vectors * lanes<double>, multiply<double>}};
}

}  // namespace
}  // namespace reel::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reel::kernels::cpu {

HWY_EXPORT(both_strips);

template <class T>
SparseStrips<T> SparseStrips<T>::get() {
  return std::get<SparseStrips>(HWY_DYNAMIC_DISPATCH(both_strips)());
}

template struct SparseStrips<float>;
template struct SparseStrips<double>;

}  // namespace reel::kernels::cpu
#endif
