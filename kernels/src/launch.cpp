#include "reel/kernels/launch.h"

#include <boost/core/demangle.hpp>

#include "reel/core/capture.h"
#include "reel/core/fail.h"
#include "reel/core/tracer.h"
#include "reel/kernels/simd.h"

#if REEL_HAS_CUDA
#include "reel/core/cuda_backend.h"
#endif

namespace reel::kernels::detail {

void fail_without_cuda_kernel(const std::type_info& kernel) {
  fail(
      "{} has no CUDA kernel in this program; list its file in reel_kernel_sources(), or move the "
      "tensors to the CPU",
      boost::core::demangle(kernel.name()));
}

// For gpu::start, whose header needs nvcc.
// NOLINTBEGIN(misc-use-internal-linkage)
bool logs_launches() { return Capture::current() != nullptr; }

void log_launch(std::initializer_list<std::span<const std::byte>> arguments) {
  Capture::current()->launches().note_launch(arguments);
}
// NOLINTEND(misc-use-internal-linkage)

Launch::Launch(Device device, const std::type_info& kernel) : device_(device) {
  if (Tracer* tracer = Tracer::current(device)) tracer->begin_kernel(device, kernel);
}

Launch::~Launch() {
  if (Tracer* tracer = Tracer::current(device_)) tracer->end();
}

Cpu Launch::cpu() {
  const ContextOptions& options = Context::current().options();
  return {.threads = options.threads,
          .may_round = options.precision == Precision::bf16 && gains_from_bf16()};
}

void Launch::report_product(bool rounds) const {
  if (Tracer* tracer = Tracer::current(device_)) tracer->multiply(rounds);
}

Cuda Launch::enter_cuda() const {
#if REEL_HAS_CUDA
  if (device_.is_dry_run()) return {};
  auto& backend = static_cast<CudaBackend&>(backend_of(device_));
  backend.activate();
  return {.stream = backend.stream(), .backend = &backend, .arrivals = backend.arrivals()};
#else
  fail("{} is not available: reel was built without the CUDA toolkit", to_string(device_));
#endif
}

}  // namespace reel::kernels::detail
