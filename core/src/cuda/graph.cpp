#include <memory>

#include "reel/core/cuda_backend.h"
#include "reel/core/fail.h"

#include "backends.h"
#include "cuda/handles.h"

namespace reel {

// In this mode other threads may allocate and wait, as the members of an ensemble do.
void begin_cuda_capture(Backend& backend) {
  const auto& gpu = static_cast<const CudaBackend&>(backend);
  gpu.activate();
  check_cuda(cudaStreamBeginCapture(gpu.stream(), cudaStreamCaptureModeThreadLocal),
             "cudaStreamBeginCapture");
}

std::function<void()> end_cuda_capture(Backend& backend) {
  const auto& gpu = static_cast<const CudaBackend&>(backend);
  gpu.activate();
  cudaGraph_t captured = nullptr;
  if (const cudaError_t status = cudaStreamEndCapture(gpu.stream(), &captured)) {
    cudaGetLastError();
    fail(
        "cuda: a step was lost while it was captured as a graph: {}; a kernel may not wait or "
        "allocate, and no thread may call cudaDeviceSynchronize; or else turn replay off",
        cudaGetErrorString(status));
  }
  const std::unique_ptr<CUgraph_st, Destroyer<cudaGraphDestroy>> graph(captured);
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaGraphInstantiate(&executable, graph.get(), 0), "cudaGraphInstantiate");
  // It may be destroyed while it runs.
  return [&gpu, owner = std::shared_ptr<CUgraphExec_st>(executable, cudaGraphExecDestroy)] {
    gpu.activate();
    check_cuda(cudaGraphLaunch(owner.get(), gpu.stream()), "cudaGraphLaunch");
  };
}

}  // namespace reel
