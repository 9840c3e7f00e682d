// From 64-bit words to float32 numbers, one for each bit, the lowest first. Tensors are contiguous.
#pragma once

#include <cstdint>

#include "reel/core/host_device.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

struct UnpackBits {
  Tensor out;    // [words, 64], in any shape: 0 or 1
  Tensor words;  // int64
};
void run(const Cpu&, const UnpackBits&);
void run(const Cuda&, const UnpackBits&);

/// out[row, bit, plane] = the bit of words[row, plane, 0], less that of words[row, plane, 1]
struct UnpackSignedPlanes {
  Tensor out;    // [rows, 64, planes], in any shape
  Tensor words;  // [rows, planes, 2], int64
};
void run(const Cpu&, const UnpackSignedPlanes&);
void run(const Cuda&, const UnpackSignedPlanes&);

/// Element i of UnpackBits::out.
struct BitAt {
  const std::int64_t* words;

  REEL_HOST_DEVICE float operator()(std::int64_t i) const {
    return static_cast<float>(words[i / 64] >> i % 64 & 1);
  }
};

/// Element i of UnpackSignedPlanes::out.
struct SignedPlaneAt {
  const std::int64_t* words;
  std::int64_t planes;

  REEL_HOST_DEVICE float operator()(std::int64_t i) const {
    const std::int64_t square = i / planes;
    const std::int64_t* pair = words + 2 * (square / 64 * planes + i % planes);
    return static_cast<float>((pair[0] >> square % 64 & 1) - (pair[1] >> square % 64 & 1));
  }
};

}  // namespace reel::kernels
