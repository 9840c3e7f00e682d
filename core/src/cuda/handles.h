#pragma once

#include "reel/core/cuda_backend.h"

namespace reel {

template <auto Destroy>
using Destroyer = std::integral_constant<decltype(Destroy), Destroy>;
using CudaStream = std::unique_ptr<CUstream_st, Destroyer<cudaStreamDestroy>>;
using CudaEvent = std::unique_ptr<CUevent_st, Destroyer<cudaEventDestroy>>;

inline CudaStream make_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  return CudaStream(stream);
}

inline CudaEvent make_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
  return CudaEvent(event);
}

/// False if an allocation found no memory. Any other error is thrown.
inline bool allocated(cudaError_t status, const char* call) {
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return false;
  }
  check_cuda(status, call);
  return true;
}

}  // namespace reel
