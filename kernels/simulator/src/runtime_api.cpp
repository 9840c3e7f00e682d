// The entry points of the CUDA runtime. A call that is not defined here pulls in NVIDIA's static
// runtime, whose definitions clash with these: the program then fails to link.

#include <utility>

#include <cuda_runtime_api.h>

#include "simulator.h"

namespace {

using reel::sim::Flaw;
using reel::sim::Refusal;
using reel::sim::Simulator;

thread_local cudaError_t last_error = cudaSuccess;

cudaError_t note(cudaError_t status) {
  if (status != cudaSuccess) last_error = status;
  return status;
}

template <class Action>
cudaError_t call(Action action) {
  return note(Simulator::instance().attempt(action));
}

cudaError_t check_device(int device) {
  return note(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}

void wait_before_freeing(Simulator& gpu) {
  gpu.streams.refuse_if_capturing();
  gpu.streams.finish_all(gpu.order);
  ++gpu.counts.host_waits;
}

struct ErrorText {
  const char* name;
  const char* meaning;
};

ErrorText describe(cudaError_t error) {
#define REEL_ERROR(code, meaning)    \
  case code: return { #code, meaning \
    }
  switch (error) {
    REEL_ERROR(cudaSuccess, "no error");
    REEL_ERROR(cudaErrorInvalidValue, "invalid argument");
    REEL_ERROR(cudaErrorMemoryAllocation, "out of memory");
    REEL_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument");
    REEL_ERROR(cudaErrorInvalidDevice, "invalid device ordinal");
    REEL_ERROR(cudaErrorInsufficientDriver, "the driver is too old for the runtime");
    REEL_ERROR(cudaErrorSystemDriverMismatch, "the driver's library does not match its module");
    REEL_ERROR(cudaErrorNoKernelImageForDevice, "no kernel image suits the device");
    REEL_ERROR(cudaErrorUnsupportedPtxVersion, "the PTX is of an unsupported toolchain");
    REEL_ERROR(cudaErrorIllegalState, "the stream is in the wrong state for this call");
    REEL_ERROR(cudaErrorNotReady, "device not ready");
    REEL_ERROR(cudaErrorCapturedEvent, "the event was recorded inside a capture");
    REEL_ERROR(cudaErrorStreamCaptureUnsupported, "the call is not allowed during a capture");
    REEL_ERROR(cudaErrorStreamCaptureInvalidated, "an earlier error has spoilt the capture");
    REEL_ERROR(cudaErrorStreamCaptureIsolation, "a capture cannot wait for work outside it");
    REEL_ERROR(cudaErrorStreamCaptureWrongThread, "another thread began the capture");
    default: return {"unrecognized error code", "unrecognized error code"};
  }
#undef REEL_ERROR
}

}  // namespace

cudaError_t reel::sim::launch(const cudaLaunchConfig_t& config, const KernelCall& call) {
  return ::call([&](Simulator& gpu) {
    if (gpu.generation < 7) throw Refusal{cudaErrorNoKernelImageForDevice};
    if (gpu.flaw == Flaw::driver_older_than_ptx) throw Refusal{cudaErrorUnsupportedPtxVersion};
    gpu.launcher.launch(config, call);
    ++gpu.counts.kernel_launches;
  });
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): ours follow the house style

// Errors and the device.

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t error) { return describe(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return describe(error).meaning; }

cudaError_t cudaDriverGetVersion(int* version) {
  return call([&](Simulator& gpu) {
    *version = gpu.flaw == Flaw::no_driver ? 0 : CUDART_VERSION;
    if (gpu.flaw == Flaw::driver_of_older_cuda) *version = 11'080;
  });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&](Simulator& gpu) {
    if (gpu.flaw == Flaw::no_driver || gpu.flaw == Flaw::driver_of_older_cuda) {
      throw Refusal{cudaErrorInsufficientDriver};
    }
    if (gpu.flaw == Flaw::driver_unlike_kernel_module) throw Refusal{cudaErrorSystemDriverMismatch};
    *count = 1;
  });
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return check_device(device); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (const cudaError_t error = check_device(device)) return error;
  *properties = reel::sim::device_properties();
  return call([&](Simulator& gpu) {
    properties->totalGlobalMem = gpu.memory.capacity();
    properties->major = gpu.generation;
    properties->minor = gpu.generation == 7 ? 5 : 0;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return call([&](Simulator& gpu) {
    gpu.streams.refuse_if_any_capture();
    gpu.streams.finish_all(gpu.order);
    ++gpu.counts.host_waits;
  });
}

// Memory.

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  return call([&](Simulator& gpu) {
    *available = gpu.memory.available();
    *total = gpu.memory.capacity();
  });
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return call([&](Simulator& gpu) {
    gpu.streams.refuse_if_capturing();
    *pointer = gpu.memory.allocate(bytes);
    ++gpu.counts.allocations;
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return call([&](Simulator& gpu) {
    gpu.streams.refuse_if_capturing();
    *pointer = gpu.memory.allocate_pinned(bytes);
    ++gpu.counts.allocations;
  });
}

cudaError_t cudaFree(void* pointer) {
  if (!pointer) return cudaSuccess;
  return call([&](Simulator& gpu) {
    wait_before_freeing(gpu);
    gpu.memory.release(pointer);
  });
}

cudaError_t cudaFreeHost(void* pointer) {
  if (!pointer) return cudaSuccess;
  return call([&](Simulator& gpu) {
    wait_before_freeing(gpu);
    gpu.memory.release_pinned(pointer);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call([&](Simulator& gpu) {
    gpu.transfers.copy({to, bytes}, {from, bytes}, kind, stream);
    ++gpu.counts.transfers;
    if (kind == cudaMemcpyDeviceToHost) ++gpu.counts.copies_to_host;
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return call([&](Simulator& gpu) {
    gpu.transfers.fill({to, bytes}, value, stream);
    ++gpu.counts.transfers;
  });
}

// Streams and events. The flags to create them concern the default stream, which is refused, and
// timing, which is not modelled.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return call([&](Simulator& gpu) { *stream = gpu.streams.create_stream(); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call([&](Simulator& gpu) { gpu.streams.destroy(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call([&](Simulator& gpu) {
    gpu.streams.synchronize(stream);
    ++gpu.counts.host_waits;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  if (flags != 0) reel::sim::diagnose("the flags of cudaStreamWaitEvent are not modelled");
  return call([&](Simulator& gpu) { gpu.streams.wait(stream, event); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return call([&](Simulator& gpu) { *event = gpu.streams.create_event(); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call([&](Simulator& gpu) { gpu.streams.destroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call([&](Simulator& gpu) { gpu.streams.record(event, stream); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call([&](Simulator& gpu) {
    gpu.streams.synchronize(event);
    ++gpu.counts.host_waits;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  bool ready = false;
  const cudaError_t error = call([&](Simulator& gpu) { ready = gpu.streams.query(event); });
  if (error != cudaSuccess) return error;
  return ready ? cudaSuccess : cudaErrorNotReady;  // an answer, not an error to remember
}

// Graphs.

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call([&](Simulator& gpu) { gpu.streams.begin_capture(stream, mode); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  *mode = reel::sim::Streams::exchange_capture_mode(*mode);
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = nullptr;
  return call([&](Simulator& gpu) { *graph = gpu.streams.end_capture(stream); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  return call([&](Simulator& gpu) { *executable = gpu.streams.instantiate(graph); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return call([&](Simulator& gpu) {
    gpu.streams.launch(executable, stream);
    ++gpu.counts.graph_launches;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call([&](Simulator& gpu) { gpu.streams.destroy(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return call([&](Simulator& gpu) { gpu.streams.destroy(executable); });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
