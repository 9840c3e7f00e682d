// The discrete random kernels, written once for both back ends as steps: scalar functions that
// `each(count, step)` calls for every index below `count`, in any order. A step that returns a
// Fault is a check. Element i uses Philox block i, and sums have one order, so every device draws
// the same.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "reel/core/fault.h"
#include "reel/core/integers.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/random.h"

namespace reel::kernels::steps {

using std::int64_t;
using std::uint64_t;

REEL_HOST_DEVICE inline std::array<uint64_t, 2> random_bits(uint64_t key, uint64_t counter) {
  const auto words = philox(key, counter);
  return {uint64_t{words[1]} << 32 | words[0], uint64_t{words[3]} << 32 | words[2]};
}

/// In [0, 1).
REEL_HOST_DEVICE inline double random_share(uint64_t key, uint64_t counter) {
  return double(int64_t(random_bits(key, counter)[0] >> 11)) * 0x1p-53;
}

struct TossCoin {
  std::uint8_t* out;
  double probability;
  uint64_t key;

  REEL_HOST_DEVICE void operator()(int64_t i) const { out[i] = random_share(key, i) < probability; }
};

template <class T>
struct CheckProbability {
  const T* probabilities;

  REEL_HOST_DEVICE Fault operator()(int64_t i) const {
    const T p = probabilities[i];
    return p >= 0 && p <= 1 ? Fault{} : Fault{Fault::probability, p, i};
  }
};

template <class T>
struct TossOwnCoin {
  T* out;
  const T* probabilities;
  uint64_t key;

  REEL_HOST_DEVICE void operator()(int64_t i) const {
    out[i] = random_share(key, i) < probabilities[i] ? 1 : 0;
  }
};

template <class Each>
void run(const Each& each, const Bernoulli& coins) {
  const int64_t count = coins.out.numel();
  if (!coins.probabilities.defined()) {
    auto* bytes = static_cast<std::uint8_t*>(coins.out.raw_data());
    return each(count, TossCoin{bytes, coins.probability, coins.key});
  }
  visit_floating(coins.out.dtype(), [&]<class T>(T) {
    const T* probabilities = coins.probabilities.data<T>();
    each(count, CheckProbability<T>{probabilities});
    each(count, TossOwnCoin<T>{coins.out.data<T>(), probabilities, coins.key});
  });
}

struct DrawInteger {
  int64_t* out;
  uint64_t low, range;
  uint64_t surplus;  // 2^64 modulo the range: the draws that would favour small remainders
  uint64_t key;

  REEL_HOST_DEVICE void operator()(int64_t i) const {
    std::array<uint64_t, 2> bits = random_bits(key, i);
    while (bits[0] < surplus) bits = random_bits(/*key=*/bits[1], i);
    out[i] = int64_t(low + bits[0] % range);
  }
};

template <class Each>
void run(const Each& each, const RandomIntegers& integers) {
  const auto low = static_cast<uint64_t>(integers.low);
  const uint64_t range = static_cast<uint64_t>(integers.high) - low;
  each(integers.out.numel(),
       DrawInteger{integers.out.data<int64_t>(), low, range, (0 - range) % range, integers.key});
}

/// Rows of weights, cut into chunks, with the running total at the end of each chunk.
template <class T>
struct Weights {
  const T* weights;
  double* totals;  // [rows, chunks]
  int64_t classes, chunks;
};

template <class T>
struct SumChunk : Weights<T> {
  REEL_HOST_DEVICE Fault operator()(int64_t i) const {
    const int64_t row = i / this->chunks;
    const int64_t first = i % this->chunks * Categorical::chunk;
    const int64_t stop = std::min(first + Categorical::chunk, this->classes);
    Fault fault;
    double sum = 0;
    for (int64_t j = first; j < stop; ++j) {
      const T weight = this->weights[row * this->classes + j];
      const bool valid = weight >= 0 && weight <= std::numeric_limits<T>::max();
      if (!valid && fault.kind == Fault::none) fault = {Fault::weight, weight, row};
      sum += weight;
    }
    this->totals[i] = sum;
    return fault;
  }
};

struct AccumulateChunks {
  double* totals;
  int64_t chunks;

  REEL_HOST_DEVICE Fault operator()(int64_t row) const {
    double total = 0;
    for (int64_t i = row * chunks; i < (row + 1) * chunks; ++i) totals[i] = total += totals[i];
    const bool valid = total > 0 && total <= std::numeric_limits<double>::max();
    return valid ? Fault{} : Fault{Fault::total_weight, total, row};
  }
};

/// The first class whose running total passes a random share of the row's. The totals inside a
/// chunk repeat SumChunk's arithmetic, so the chunk that is found does hold such a class.
template <class T>
struct DrawClass : Weights<T> {
  int64_t* out;
  int64_t samples;
  uint64_t key;

  REEL_HOST_DEVICE void operator()(int64_t i) const {
    const T* weights = this->weights + i / samples * this->classes;
    const double* totals = this->totals + i / samples * this->chunks;
    const double target = random_share(key, i) * totals[this->chunks - 1];

    int64_t chunk = 0;
    for (int64_t last = this->chunks - 1; chunk < last;) {
      const int64_t middle = (chunk + last) / 2;
      if (totals[middle] > target) {
        last = middle;
      } else {
        chunk = middle + 1;
      }
    }
    const double before = chunk == 0 ? 0 : totals[chunk - 1];
    int64_t j = chunk * Categorical::chunk;
    for (double sum = weights[j]; before + sum <= target && j + 1 < this->classes;) {
      sum += weights[++j];
    }
    out[i] = j;
  }
};

template <class Each>
void run(const Each& each, const Categorical& draw) {
  const int64_t rows = draw.weights.size(0);
  visit_floating(draw.weights.dtype(), [&]<class T>(T) {
    const Weights<T> weights{draw.weights.data<T>(), draw.totals.data<double>(),
                             draw.weights.size(1), draw.totals.size(1)};
    each(rows * weights.chunks, SumChunk<T>{weights});
    each(rows, AccumulateChunks{weights.totals, weights.chunks});
    each(draw.out.numel(),
         DrawClass<T>{weights, draw.out.data<int64_t>(), draw.out.size(1), draw.key});
  });
}

/// A keyed bijection, so no element waits for another: a Feistel network on the two digits of a
/// number below side^2, applied again until the result is below `count`.
struct Shuffle {
  /// Narrower digits, or fewer rounds, leave a bias between pairs that statistics can see.
  static constexpr int rounds = 16;
  static constexpr uint64_t least_side = 16;

  int64_t* out;
  uint64_t count;
  uint64_t side;  // even, or every permutation would be even
  uint64_t keys[rounds];

  /// SplitMix64's mixing, then scaled to a digit.
  REEL_HOST_DEVICE uint64_t random_digit(uint64_t bits) const {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (bits >> 32) * side >> 32;
  }

  REEL_HOST_DEVICE void operator()(int64_t i) const {
    uint64_t high = i / side;
    uint64_t low = i % side;
    do {
      for (const uint64_t key : keys) {
        const uint64_t sum = high + random_digit(key + low * 0x9E3779B97F4A7C15);
        high = low;
        low = std::min(sum, sum - side);  // modulo `side`
      }
    } while (high * side + low >= count);
    out[i] = int64_t(high * side + low);
  }
};

template <class Each>
void run(const Each& each, const RandomPermutation& permutation) {
  const int64_t count = permutation.out.numel();
  const auto root = static_cast<int64_t>(std::sqrt(double(count))) + 1;
  Shuffle shuffle{.out = permutation.out.data<int64_t>(),
                  .count = static_cast<uint64_t>(count),
                  .side = std::max<uint64_t>(round_up(root, 2), Shuffle::least_side)};
  // Permutations of different counts from one stream are unrelated.
  const uint64_t key = random_bits(permutation.key, count)[0];
  for (int round = 0; round < Shuffle::rounds; ++round) {
    shuffle.keys[round] = random_bits(key, round)[0];
  }
  each(count, shuffle);
}

}  // namespace reel::kernels::steps
