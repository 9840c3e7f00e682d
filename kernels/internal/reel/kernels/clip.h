// Kernels over lists of tensors, which are dense and of one dtype. A list takes a launch or two,
// however long it is.
#pragma once

#include <span>

#include "reel/core/host_device.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// The L2 norm of all the elements together, summed in float64.
struct JointNorm {
  Tensor norm;  // one float64
  std::span<const Tensor> tensors;
};
std::int64_t workspace_bytes(const Cpu&, const JointNorm&);
std::int64_t workspace_bytes(const Cuda&, const JointNorm&);
void run(const Cpu&, const JointNorm&);
void run(const Cuda&, const JointNorm&);

/// In place. With a `norm`, scales by clip_factor; without one, clamps to [-limit, limit].
struct Clip {
  std::span<const Tensor> tensors;
  double limit;
  Tensor norm;  // one float64, or undefined
};
void run(const Cpu&, const Clip&);
void run(const Cuda&, const Clip&);

/// As PyTorch has it: a NaN norm spoils every element.
REEL_HOST_DEVICE inline double clip_factor(double norm, double limit) {
  const double factor = limit / (norm + 1e-6);
  return factor > 1 ? 1 : factor;
}

/// Keeps NaN.
template <class T>
REEL_HOST_DEVICE T clamped(T value, T limit) {
  const T capped = value > limit ? limit : value;
  return capped < -limit ? -limit : capped;
}

}  // namespace reel::kernels
