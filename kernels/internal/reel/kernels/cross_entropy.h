// A row is one sample's classes, or one pixel's. Tensors are dense, with the classes last in
// memory.
#pragma once

#include <cstdint>
#include <optional>

#include "reel/core/host_device.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// Class j of a row counts with the share q = weight * ((1 - smoothing) * target + smoothing / C).
struct Classification {
  Tensor logits;  // [N, C, ...], with at least one class
  Tensor target;  // an int64 class index for each row, or probabilities like the logits
  Tensor weight;  // [C], or undefined
  double smoothing = 0;
  std::optional<std::int64_t> ignored;  // the index of rows that do not count
  /// The logits are taken for log-probabilities, with no softmax. Needs indices and no smoothing.
  bool normalised = false;
};

/// losses = -sum(q * log_softmax(logits)), where a zero q adds nothing even to -inf.
/// A class index outside the logits is a Fault.
struct CrossEntropy {
  Tensor losses;       // one for each row
  Tensor row_weights;  // likewise, or undefined: the weight of the row's class index
  Classification problem;
};
void run(const Cpu&, const CrossEntropy&);
void run(const Cuda&, const CrossEntropy&);

/// dlogits = scale * dloss * (softmax(logits) * sum(q) - q)
struct CrossEntropyGradient {
  Tensor dlogits;
  Tensor dloss;  // one element, or one for each row
  double scale;
  Classification problem;
};
void run(const Cpu&, const CrossEntropyGradient&);
void run(const Cuda&, const CrossEntropyGradient&);

/// A Classification as the kernels of both back ends see it.
template <class T>
struct ClassRows {
  explicit ClassRows(const Classification& problem)
      : classes(problem.logits.size(1)),
        count(problem.logits.numel() / classes),
        logits(problem.logits.data<T>()),
        weights(problem.weight.data<T>()),
        kept(static_cast<T>(1 - problem.smoothing)),
        spread(static_cast<T>(problem.smoothing / static_cast<double>(classes))),
        ignores(problem.ignored.has_value()),
        ignored(problem.ignored.value_or(0)),
        normalised(problem.normalised) {
    if (problem.target.dtype() == DType::int64) {
      indices = problem.target.data<std::int64_t>();
    } else {
      probabilities = problem.target.data<T>();
    }
  }

  /// Whether each row has a share for its class index alone.
  REEL_HOST_DEVICE bool has_one_class() const { return indices != nullptr && spread == 0; }
  REEL_HOST_DEVICE bool is_ignored(std::int64_t row) const {
    return ignores && indices[row] == ignored;
  }
  REEL_HOST_DEVICE bool is_out_of_range(std::int64_t row) const {
    return indices != nullptr && !is_ignored(row) && (indices[row] < 0 || indices[row] >= classes);
  }

  REEL_HOST_DEVICE T weight(std::int64_t j) const { return weights ? weights[j] : T(1); }
  REEL_HOST_DEVICE T share(std::int64_t row, std::int64_t j) const {
    const T target = indices ? T(j == indices[row]) : probabilities[row * classes + j];
    return weight(j) * (kept * target + spread);
  }

  std::int64_t classes, count;
  const T* logits;
  const std::int64_t* indices = nullptr;
  const T* probabilities = nullptr;
  const T* weights;
  T kept, spread;
  bool ignores;
  std::int64_t ignored;
  bool normalised;
};

}  // namespace reel::kernels
