#pragma once

#include <array>
#include <memory>
#include <type_traits>

#include <cuda_runtime_api.h>

#include "reel/core/backend.h"
#include "reel/core/check_cuda.h"
#include "reel/core/fault.h"

namespace reel {

/// One context's share of a GPU: all its work is ordered by one stream.
class CudaBackend final : public Backend {
 public:
  static constexpr int arrival_counts = 1024;

  explicit CudaBackend(int index);
  ~CudaBackend() override;

  /// Makes this GPU the calling thread's current one.
  void activate() const;
  cudaStream_t stream() const { return stream_.get(); }
  /// In device memory.
  Fault* fault_record() const { return static_cast<Fault*>(fault_.get()); }
  /// Also there: counts of a kernel's finished blocks, which are 0 between launches.
  unsigned* arrivals() const { return reinterpret_cast<unsigned*>(fault_record() + 1); }
  /// Holds the cuBLAS handle, which the kernels make at first use.
  std::shared_ptr<void>& blas() { return blas_; }

  std::string description() const override;
  void* allocate(std::int64_t bytes) override;
  void release(void* block) noexcept override;
  std::int64_t free_bytes() const override;
  void upload(void* to, const void* host, std::int64_t bytes) override;
  void download(void* host, const void* from, std::int64_t bytes) override;
  void wait() override;
  void finish() noexcept override;

 private:
  template <class Handle, cudaError_t (*Destroy)(Handle)>
  using Owned = std::unique_ptr<std::remove_pointer_t<Handle>,
                                std::integral_constant<decltype(Destroy), Destroy>>;

  /// Uploads pass through a ring of pinned buffers, so the host runs ahead of the GPU.
  struct Stage {
    Owned<void*, cudaFreeHost> memory;
    Owned<cudaEvent_t, cudaEventDestroy> copied;
  };
  Stage& free_stage();
  void clear_fault();

  int index_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Owned<void*, cudaFree> fault_;
  std::array<Stage, 8> stages_;
  std::size_t next_stage_ = 0;
  std::shared_ptr<void> blas_;
};

}  // namespace reel
