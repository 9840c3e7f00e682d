#include "reel/kernels/cuda.cuh"
#include "reel/kernels/detail/pack.cuh"
#include "reel/kernels/unpack_bits.h"

namespace reel::kernels {
namespace {

using namespace gpu;

/// A word makes 256 bytes, so whole packs fit, and every row starts on one.
template <class ElementAt>
__global__ void unpack_packs(Pack<float>* out, std::int64_t packs, ElementAt element_at) {
  for (const std::int64_t i : grid_indices(packs)) {
    Pack<float> pack;
    for (int j = 0; j < Pack<float>::size; ++j)
      pack.values[j] = element_at(i * Pack<float>::size + j);
    out[i] = pack;
  }
}

template <class ElementAt>
void unpack(const Cuda& cuda, const Tensor& out, ElementAt element_at) {
  const std::int64_t packs = out.numel() / Pack<float>::size;
  start(cuda, unpack_packs<ElementAt>, thread_for_each(packs),
        reinterpret_cast<Pack<float>*>(out.data<float>()), packs, element_at);
}

}  // namespace

void run(const Cuda& cuda, const UnpackBits& bits) {
  unpack(cuda, bits.out, BitAt{bits.words.data<std::int64_t>()});
}

void run(const Cuda& cuda, const UnpackSignedPlanes& planes) {
  unpack(cuda, planes.out, SignedPlaneAt{planes.words.data<std::int64_t>(), planes.words.size(1)});
}

}  // namespace reel::kernels
