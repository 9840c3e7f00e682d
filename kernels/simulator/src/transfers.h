#pragma once

#include <cstdint>

#include "device_memory.h"
#include "streams.h"

namespace reel::sim {

/// Copies and fills. Host memory, pinned or not, is touched only when the work runs.
class Transfers {
 public:
  Transfers(DeviceMemory& memory, Streams& streams) : memory_(memory), streams_(streams) {}

  void copy(Range to, Range from, cudaMemcpyKind kind, cudaStream_t stream);
  void fill(Range to, int value, cudaStream_t stream);

 private:
  void require_host(Range range, const char* what, cudaStream_t stream);
  void upload(Range to, Range from, cudaStream_t stream);
  void run_copy(Range to, Range from);

  DeviceMemory& memory_;
  Streams& streams_;
  std::int64_t downloads_run_ = 0;
};

}  // namespace reel::sim
