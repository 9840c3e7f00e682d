#include "reel/kernels/cross_entropy.h"

#include <algorithm>

#include "reel/core/fault.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/fused.h"

#include "cpu/runtime/rows.h"

namespace reel::kernels {
namespace {

using namespace cpu;

template <class T>
ClassRows<T> checked_rows(const Classification& problem) {
  const ClassRows<T> rows(problem);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    if (rows.is_out_of_range(row)) {
      throw_fault({Fault::class_index, static_cast<double>(rows.indices[row]), rows.classes});
    }
  }
  return rows;
}

template <class T>
T row_loss(const ClassRows<T>& rows, std::int64_t row, SoftmaxScale<T> softmax) {
  const auto log_probability = softmax.log_probabilities(rows.logits + row * rows.classes);
  const auto term = [=](T share, std::int64_t j) {
    const T product = share * -log_probability(j);
    return share == 0 ? T(0) : product;
  };
  if (rows.has_one_class()) return term(rows.weight(rows.indices[row]), rows.indices[row]);
  return static_cast<T>(
      sum_of(rows.classes, [=](std::int64_t j) { return term(rows.share(row, j), j); }));
}

// `out` holds the exponentials, whose sum is `total`.
template <class T>
void row_gradient(const ClassRows<T>& rows, std::int64_t row, T scale, double total, T* out) {
  const auto share = [&](std::int64_t j) { return rows.share(row, j); };
  const double mass =
      rows.has_one_class() ? rows.weight(rows.indices[row]) : sum_of(rows.classes, share);
  const auto factor = static_cast<T>(scale * mass / total);
  for (std::int64_t j = 0; j < rows.classes; ++j) out[j] *= factor;
  if (rows.has_one_class()) {
    out[rows.indices[row]] -= scale * static_cast<T>(mass);
    return;
  }
  REEL_INDEPENDENT
  for (std::int64_t j = 0; j < rows.classes; ++j) out[j] -= scale * share(j);
}

// What a row's loss counts for in the final one.
template <class T>
struct RowScale {
  double scale;
  const T* dloss;
  std::int64_t stride;

  T operator()(std::int64_t row) const { return static_cast<T>(scale * dloss[row * stride]); }
};

// Makes the losses and the gradient; either may be null.
template <class T>
void classify(const Cpu& cpu, const ClassRows<T>& rows, T* losses, T* dlogits,
              RowScale<T> scale_of) {
  if (rows.normalised) {
    return for_each_row(cpu, rows.count, rows.classes, [=](std::int64_t row, std::int64_t at) {
      if (dlogits) std::fill_n(dlogits + at, rows.classes, T(0));
      if (losses) losses[row] = 0;
      if (rows.is_ignored(row)) return;
      const std::int64_t index = rows.indices[row];
      if (losses) losses[row] = -rows.weight(index) * rows.logits[at + index];
      if (dlogits) dlogits[at + index] -= scale_of(row) * rows.weight(index);
    });
  }
  const auto on_row = [=](std::int64_t row, SoftmaxScale<T> softmax) {
    if (losses) losses[row] = rows.is_ignored(row) ? T(0) : row_loss(rows, row, softmax);
    if (dlogits == nullptr) return;
    T* out = dlogits + row * rows.classes;
    if (rows.is_ignored(row)) {
      std::fill_n(out, rows.classes, T(0));
    } else {
      row_gradient(rows, row, scale_of(row), softmax.total, out);
    }
  };
  for_each_softmax<T>(cpu, rows.logits, rows.count, rows.classes, dlogits, on_row);
}

}  // namespace

void run(const Cpu& cpu, const CrossEntropy& entropy) {
  visit_floating(entropy.losses.dtype(), [&]<class T>(T) {
    const ClassRows<T> rows = checked_rows<T>(entropy.problem);
    T* row_weights = entropy.row_weights.data<T>();
    for (std::int64_t row = 0; row_weights && row < rows.count; ++row) {
      row_weights[row] = rows.is_ignored(row) ? T(0) : rows.weight(rows.indices[row]);
    }
    classify<T>(cpu, rows, entropy.losses.data<T>(), nullptr, {});
  });
}

void run(const Cpu& cpu, const CrossEntropyGradient& gradient) {
  visit_floating(gradient.dlogits.dtype(), [&]<class T>(T) {
    classify<T>(cpu, checked_rows<T>(gradient.problem), nullptr, gradient.dlogits.data<T>(),
                {gradient.scale, gradient.dloss.data<T>(), gradient.dloss.numel() == 1 ? 0 : 1});
  });
}

std::int64_t workspace_bytes(const Cpu&, const CrossEntropyWithGradient& fused) {
  return fused.dlogits.numel() / fused.dlogits.size(1) * size_of(fused.loss.dtype());
}

void run(const Cpu& cpu, const CrossEntropyWithGradient& fused) {
  visit_floating(fused.loss.dtype(), [&]<class T>(T) {
    const ClassRows<T> rows = checked_rows<T>(fused.problem);
    auto* losses = reinterpret_cast<T*>(cpu.workspace);
    const auto dloss = static_cast<T>(fused.dloss);
    classify<T>(cpu, rows, losses, fused.dlogits.data<T>(), {fused.scale, &dloss, 0});
    const double total = sum_of(rows.count, [=](std::int64_t row) { return losses[row]; });
    *fused.loss.data<T>() = static_cast<T>(fused.scale * total);
  });
}

}  // namespace reel::kernels
