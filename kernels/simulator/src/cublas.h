#pragma once

#include "device_memory.h"
#include "gemm.h"
#include "handles.h"
#include "streams.h"

struct cublasContext;  // NOLINT(readability-identifier-naming): cublasHandle_t points to it

namespace reel::sim {

/// cuBLAS handles, and the checks that a product passes before it joins its handle's stream.
class Cublas {
 public:
  using Handle = cublasContext*;

  Cublas(DeviceMemory& memory, Streams& streams) : memory_(memory), streams_(streams) {}

  Handle create();
  void destroy(Handle handle);
  void set_stream(Handle handle, cudaStream_t stream);
  void set_workspace(Handle handle, Range workspace);
  void allow_tf32(Handle handle, bool allowed) { contexts_[handle].tf32 = allowed; }

  template <class T>
  void enqueue(Handle handle, Gemm<T> gemm, const T* alpha, const T* beta);

 private:
  struct Context {
    cudaStream_t stream = nullptr;
    Range workspace;
    bool workspace_dropped = false;
    bool tf32 = false;
  };

  void check_workspace(const Context& context);
  template <class T>
  void check_operands(const Gemm<T>& gemm) const;

  DeviceMemory& memory_;
  Streams& streams_;
  Handles<Handle, Context> contexts_{"cuBLAS handle"};
};

}  // namespace reel::sim
