#pragma once

#include <span>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "reel/core/attribute.h"
#include "reel/core/tensor.h"
#include "reel/core/thread_state.h"

namespace reel {

/// Hears of the kernels, ops and layers of its thread, from its making until stop(). Profiles,
/// graphs and summaries are tracers. Where they nest, only the innermost hears.
class Tracer {
 public:
  /// A call of Scope::run.
  struct Layer {
    std::string_view path;  ///< "3.0" or "body.first"; empty for the model's root
    std::string_view kind;  ///< its type in a description, or else such as "Conv2d"
    const void* model;
  };
  struct Op {
    std::string_view name;
    std::span<const Attribute> attributes;
    std::span<const Tensor> inputs, outputs;  ///< an input may be undefined
  };

  explicit Tracer(bool hears_dry_runs);
  virtual ~Tracer() { stop(); }
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  void stop();

  /// Null unless one listens to work on such a device.
  static Tracer* current(Device device = {}) {
    Tracer* tracer = this_thread_state.tracer;
    return tracer != nullptr && (tracer->hears_dry_runs_ || !device.is_dry_run()) ? tracer
                                                                                  : nullptr;
  }

  // Spans nest, and end() ends the innermost. It also comes for one that began before the tracer.
  virtual void begin_kernel(Device /*device*/, const std::type_info& /*kernel*/) {}
  virtual void begin_backward(std::string_view /*op*/) {}
  virtual void begin_section(std::string_view /*name*/) {}
  virtual void end() {}
  /// The CPU kernel that has begun is a product, which rounds its operands to bf16 or not.
  virtual void multiply(bool /*rounds*/) {}
  /// With or without a tape. An op is known only when it is over, after its kernels.
  virtual void end_op(const Op& /*op*/) {}
  /// Both come while the layer is the last of `layers`. One that throws has no end.
  virtual void begin_layer() {}
  virtual void end_layer(const Tensor& /*output*/) {}

  /// Those that are running, the outermost first.
  std::vector<Layer> layers;

 private:
  bool hears_dry_runs_;
  Tracer* outer_;
};

}  // namespace reel
