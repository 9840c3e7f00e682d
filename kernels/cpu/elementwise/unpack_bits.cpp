// Plain loops: a loader for the CPU reads whole rows, and packs none.
#include "reel/kernels/unpack_bits.h"

namespace reel::kernels {
namespace {

template <class ElementAt>
void unpack(const Tensor& out, ElementAt element_at) {
  auto* values = out.data<float>();
  for (std::int64_t i = 0, count = out.numel(); i < count; ++i) values[i] = element_at(i);
}

}  // namespace

void run(const Cpu&, const UnpackBits& bits) {
  unpack(bits.out, BitAt{bits.words.data<std::int64_t>()});
}

void run(const Cpu&, const UnpackSignedPlanes& planes) {
  unpack(planes.out, SignedPlaneAt{planes.words.data<std::int64_t>(), planes.words.size(1)});
}

}  // namespace reel::kernels
