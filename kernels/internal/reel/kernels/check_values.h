#pragma once

#include <cmath>

#include "reel/core/fault.h"
#include "reel/core/host_device.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// Raises `fault` with an element that deserves it, if there is one.
struct CheckValues {
  Tensor x;           // dense
  Fault::Kind fault;  // not_probability or not_index
};
void run(const Cpu&, const CheckValues&);
void run(const Cuda&, const CheckValues&);

/// NaN passes for a probability: it goes on into the loss, where it shows as divergence.
template <class T>
REEL_HOST_DEVICE bool deserves(Fault::Kind fault, T x) {
  if (fault == Fault::not_probability) return x < T(0) || x > T(1);
  return x != std::floor(x) || std::abs(x) > T(0x1p53);
}

}  // namespace reel::kernels
