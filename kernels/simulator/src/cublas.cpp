#include "cublas.h"

#include <algorithm>
#include <cstdio>

#include "device_access.h"

namespace reel::sim {
namespace {

/// The real library also prints which argument it did not like.
[[noreturn]] void refuse_value(const char* why) {
  fmt::print(stderr, "CUDA simulator: cuBLAS refuses a call: {}\n", why);
  throw Refusal{cudaErrorInvalidValue};
}

}  // namespace

Cublas::Handle Cublas::create() {
  streams_.refuse_if_capturing();  // it allocates
  return contexts_.add({});
}

void Cublas::destroy(Handle handle) {
  streams_.refuse_if_any_capture();  // it calls cudaDeviceSynchronize
  contexts_.remove(handle);
}

void Cublas::set_stream(Handle handle, cudaStream_t stream) {
  Context& context = contexts_[handle];
  context.stream = stream;
  if (context.workspace.begin) context.workspace_dropped = true;
  context.workspace = {};
}

void Cublas::set_workspace(Handle handle, Range workspace) {
  Context& context = contexts_[handle];
  if (std::uintptr_t(workspace.begin) % DeviceMemory::alignment != 0) {
    refuse_value("the workspace is not aligned to 256 bytes");
  }
  if (workspace.size > 0) memory_.require_device(workspace, "the cuBLAS workspace");
  context.workspace = workspace;
  context.workspace_dropped = false;
}

void Cublas::check_workspace(const Context& context) {
  if (context.workspace_dropped) {
    diagnose("cublasSetStream has dropped the workspace; set the stream first");
  }
  if (context.workspace.size > 0) {
    memory_.require_device(context.workspace, "the cuBLAS workspace");
  } else if (streams_.capturing(context.stream)) {
    diagnose("cuBLAS has no workspace, so it may allocate inside the capture");
  }
}

template <class T>
void Cublas::check_operands(const Gemm<T>& gemm) const {
  if (std::min({gemm.a.stride, gemm.b.stride, gemm.c.stride}) < 0) {
    diagnose("negative cuBLAS strides are not modelled");
  }
  const auto check = [&](const auto& matrices, const char* what) {
    const Range extent = matrices.extent(gemm.batch);
    if (extent.size == 0) return;
    memory_.require_device(extent, what);
    if (std::uintptr_t(extent.begin) % matrices.element_bytes != 0)
      diagnose("{} is misaligned", what);
  };
  check(gemm.a, "cuBLAS matrix A");
  check(gemm.b, "cuBLAS matrix B");
  check(gemm.c, "cuBLAS matrix C");
  if (gemm.c.data == gemm.a.data || gemm.c.data == gemm.b.data) {
    diagnose("cuBLAS matrix C is also an input");
  }
  if (gemm.outputs_overlap()) diagnose("the C matrices of a cuBLAS batch overlap");
}

template <class T>
void Cublas::enqueue(Handle handle, Gemm<T> gemm, const T* alpha, const T* beta) {
  const Context& context = contexts_[handle];
  if (const char* rule = gemm.broken_rule()) refuse_value(rule);
  if (!alpha || !beta) refuse_value("alpha or beta is null");
  if (memory_.find_device({alpha, 1}) || memory_.find_device({beta, 1})) {
    diagnose("cuBLAS takes alpha and beta from host memory");
  }
  if (gemm.c.elements(gemm.batch) == 0) return;
  check_workspace(context);
  check_operands(gemm);

  gemm.alpha = *alpha;
  gemm.beta = *beta;
  if (context.tf32) gemm.fraction_bits = std::min(gemm.fraction_bits, tf32_fraction_bits);
  streams_.enqueue(context.stream, [this, gemm, workspace = context.workspace] {
    const DeviceAccess access(memory_, "cuBLAS");
    memory_.open(workspace.begin);  // it may write there
    std::fill_n(workspace.begin, std::min<std::size_t>(workspace.size, 1 << 16), unset_byte);
    memory_.open(gemm.a.data);
    memory_.open(gemm.b.data);
    memory_.open(gemm.c.data);
    gemm.run();
  });
}

template void Cublas::enqueue(Handle, Gemm<float>, const float*, const float*);
template void Cublas::enqueue(Handle, Gemm<double>, const double*, const double*);

}  // namespace reel::sim
