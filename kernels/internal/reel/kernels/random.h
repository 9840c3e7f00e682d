#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "reel/core/philox.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// offset + scale * (a standard uniform or normal number), drawn a Philox block at a time.
struct Distribution {
  std::uint64_t key;
  bool normal;
  double offset, scale;
  double most = std::numeric_limits<double>::infinity();  // rounding could else reach the bound
  std::uint64_t first_block = 0;                          // for a part of a larger tensor

  template <class T>
  static constexpr int per_block = 16 / sizeof(T);

  /// Elements block * per_block<T> and onwards.
  template <class T>
  REEL_HOST_DEVICE void draw(std::uint64_t block, T (&values)[per_block<T>]) const {
    const auto words = philox(key, first_block + block);
    for (int i = 0; i < per_block<T>; ++i) {
      if constexpr (sizeof(T) == 4) {
        values[i] = T(words[i] >> 8) * 0x1p-24F;
      } else {
        values[i] = T((std::uint64_t{words[2 * i + 1]} << 32 | words[2 * i]) >> 11) * 0x1p-53;
      }
    }
    for (int i = 0; normal && i < per_block<T>; i += 2) {  // Box-Muller
      const T radius = std::sqrt(T(-2) * std::log(T(1) - values[i]));
      const T angle = T(2 * std::numbers::pi) * values[i + 1];
      values[i] = radius * std::cos(angle);
      values[i + 1] = radius * std::sin(angle);
    }
    // Fused by hand, so that no compiler's choice changes the bits.
    for (T& value : values) value = std::min(std::fma(value, T(scale), T(offset)), T(most));
  }
};

struct RandomFill {
  Tensor out;  // contiguous
  Distribution distribution;
};
void run(const Cpu&, const RandomFill&);
void run(const Cuda&, const RandomFill&);

// The tensors of these kernels are contiguous. random_steps.h has their methods.

/// With `probabilities`, `out` is like them; else it is boolean.
struct Bernoulli {
  Tensor out;
  std::uint64_t key;
  double probability = 0;
  Tensor probabilities;
};
void run(const Cpu&, const Bernoulli&);
void run(const Cuda&, const Bernoulli&);

struct RandomIntegers {
  Tensor out;  // int64
  std::uint64_t key;
  std::int64_t low, high;
};
void run(const Cpu&, const RandomIntegers&);
void run(const Cuda&, const RandomIntegers&);

struct Categorical {
  static constexpr std::int64_t chunk = 32;

  Tensor out;  // [rows, samples], int64
  std::uint64_t key;
  Tensor weights;  // [rows, classes], with at least one class
  Tensor totals;   // [rows, ceil(classes / chunk)], float64: scratch
};
void run(const Cpu&, const Categorical&);
void run(const Cuda&, const Categorical&);

struct RandomPermutation {
  Tensor out;  // [count], int64
  std::uint64_t key;
};
void run(const Cpu&, const RandomPermutation&);
void run(const Cuda&, const RandomPermutation&);

}  // namespace reel::kernels
