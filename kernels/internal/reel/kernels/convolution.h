#pragma once

#include "reel/kernels/activation.h"
#include "reel/kernels/launch.h"
#include "reel/kernels/window.h"

namespace reel::kernels {

/// A filter is [out, in / groups, kH, kW] in shape, and dense [kH, kW, in / groups, out] in
/// memory: the matrix that a row of channels-last patches is multiplied by.
/// One of rank 3, for sequences, has no kH.
inline Dims filter_order(int rank = 4) { return rank == 3 ? Dims{2, 1, 0} : Dims{2, 3, 1, 0}; }

/// Channel counts are positive; only the batch may be empty.
struct ConvShape {
  Window window;
  std::int64_t in_channels, out_channels, groups;
};

struct Conv {
  ConvShape shape;
  Tensor y, x, filter;
  Tensor bias;  // [out], contiguous, or undefined
  Activation activation = Activation::none;
  Tensor packed = {};  // if defined, what PackFilter has made of the filter
};
bool rounds(const Cpu&, const Conv&);
void run(const Cpu&, const Conv&);
void run(const Cuda&, const Conv&);
std::int64_t workspace_bytes(const Cpu&, const Conv&);
std::int64_t workspace_bytes(const Cuda&, const Conv&);

/// Writes conv.packed: the filter as the CPU's method for this shape reads it, which Conv would
/// otherwise make anew at each call. Two methods never need the same number of bytes.
struct PackFilter {
  Conv conv;
};
void run(const Cpu&, const PackFilter&);
/// In the current context; 0 if there is nothing to pack.
std::int64_t packed_filter_bytes(const Conv& conv);

struct ConvInputGradient {
  ConvShape shape;
  Tensor dx, dy, filter;
  bool accumulate = false;
  Tensor mask = {};  // if defined, laid out like dx: where it is zero, so ends dx
};
void run(const Cpu&, const ConvInputGradient&);
void run(const Cuda&, const ConvInputGradient&);
std::int64_t workspace_bytes(const Cpu&, const ConvInputGradient&);
std::int64_t workspace_bytes(const Cuda&, const ConvInputGradient&);

struct ConvFilterGradient {
  ConvShape shape;
  Tensor dfilter, dy, x;
  bool accumulate = false;
};
void run(const Cpu&, const ConvFilterGradient&);
void run(const Cuda&, const ConvFilterGradient&);
std::int64_t workspace_bytes(const Cpu&, const ConvFilterGradient&);
std::int64_t workspace_bytes(const Cuda&, const ConvFilterGradient&);

}  // namespace reel::kernels
