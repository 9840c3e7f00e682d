// The CPU's three ways to convolve. Each pass is planned from shapes alone, as a Pass.
#pragma once

#include <cstddef>
#include <memory>

#include "reel/kernels/convolution.h"

#include "cpu/gemm/bf16.h"
#include "cpu/runtime/scratch.h"

namespace reel::kernels::cpu {

class Pass {
 public:
  virtual ~Pass() = default;
  std::int64_t workspace_bytes() const {
    return scratch.bytes() + (packed.defined() ? 0 : packed_bytes());
  }
  virtual void run(std::byte* workspace) const = 0;

  std::int64_t packed_bytes() const { return packing.bytes(); }
  virtual void pack(std::byte* /*filter*/) const {}

 protected:
  /// Packs the filter behind the scratch arrays, unless it came packed.
  std::byte* packed_filter(std::byte* workspace) const {
    if (packed.defined()) return static_cast<std::byte*>(packed.raw_data());
    pack(workspace + scratch.bytes());
    return workspace + scratch.bytes();
  }

  Scratch scratch, packing;
  Tensor packed;
};

/// What a pass is planned for, beside its tensors.
struct Setting {
  int threads;
  bool rounds;  // to bf16
};

/// A Method<float> or a Method<double>.
template <template <class> class Method, class... Args>
std::unique_ptr<Pass> make_pass(DType dtype, int threads, const Args&... args) {
  if (dtype == DType::float64) return std::make_unique<Method<double>>(args..., threads);
  return std::make_unique<Method<float>>(args..., threads);
}
/// The same, or a Method<Pair>.
template <template <class> class Method, class... Args>
std::unique_ptr<Pass> make_pass(DType dtype, Setting setting, const Args&... args) {
  if (setting.rounds) return std::make_unique<Method<Pair>>(args..., setting.threads);
  return make_pass<Method>(dtype, setting.threads, args...);
}

// 3 x 3 and 5 x 5 filters, with less padding than that. Stride, dilation and groups are 1.
std::unique_ptr<Pass> by_winograd(const Conv& conv, Setting setting);
std::unique_ptr<Pass> by_winograd(const ConvInputGradient& gradient, Setting setting);
std::unique_ptr<Pass> by_winograd(const ConvFilterGradient& gradient, Setting setting);

// As many groups as input and output channels.
std::unique_ptr<Pass> by_channel(const Conv& conv, int threads);
std::unique_ptr<Pass> by_channel(const ConvInputGradient& gradient, int threads);
std::unique_ptr<Pass> by_channel(const ConvFilterGradient& gradient, int threads);

// Any shape.
std::unique_ptr<Pass> by_patches(const Conv& conv, Setting setting);
std::unique_ptr<Pass> by_patches(const ConvInputGradient& gradient, Setting setting);
std::unique_ptr<Pass> by_patches(const ConvFilterGradient& gradient, Setting setting);

}  // namespace reel::kernels::cpu
