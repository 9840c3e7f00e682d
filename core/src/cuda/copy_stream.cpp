#include "reel/core/copy_stream.h"

#include <cstring>
#include <deque>
#include <vector>

#include "reel/core/capture.h"
#include "reel/core/cuda_backend.h"

#include "cuda/handles.h"
#include "pool.h"

namespace reel {
namespace {

constexpr std::string_view uses_copy_stream = "the step streams data to or from the host";

class PinnedBackend final : public Backend {
 public:
  explicit PinnedBackend(Device gpu) : gpu_(gpu) {}

  std::string description() const override { return "page-locked"; }

  void* allocate(std::int64_t bytes) override {
    check_cuda(cudaSetDevice(gpu_.index()), "cudaSetDevice");
    void* block = nullptr;
    return allocated(cudaMallocHost(&block, bytes), "cudaMallocHost") ? block : nullptr;
  }
  void release(void* block) noexcept override {
    Capture::interrupt(uses_copy_stream);
    cudaFreeHost(block);
  }

  void upload(void* to, const void* host, std::int64_t bytes) override {
    std::memcpy(to, host, bytes);
  }
  void download(void* host, const void* from, std::int64_t bytes) override {
    std::memcpy(host, from, bytes);
  }

 private:
  Device gpu_;
};

class CudaCopyStream final : public CopyStream {
 public:
  explicit CudaCopyStream(Device gpu) : gpu_(gpu) {
    kernel_stream();
    stream_ = make_stream();
    kernels_done_ = make_event();
    copied_ = make_event();
  }
  ~CudaCopyStream() override {
    Capture::interrupt(uses_copy_stream);
    cudaStreamSynchronize(stream_.get());
  }
  CudaCopyStream(const CudaCopyStream&) = delete;
  CudaCopyStream& operator=(const CudaCopyStream&) = delete;

  void follow_kernels() override { order(kernel_stream(), kernels_done_, stream_.get()); }

  void upload(void* to, const void* pinned, std::int64_t bytes) override {
    cudaStream_t kernels = kernel_stream();
    check_cuda(cudaMemcpyAsync(to, pinned, bytes, cudaMemcpyHostToDevice, stream_.get()),
               "cudaMemcpyAsync");
    order(stream_.get(), copied_, kernels);
  }

  // Not for the whole stream, which by now waits for later kernels.
  void wait() override {
    Capture::interrupt(uses_copy_stream);
    check_cuda(cudaEventSynchronize(copied_.get()), "cudaEventSynchronize");
  }

  void download(void* pinned, const void* from, std::int64_t bytes) override {
    kernel_stream();
    check_cuda(cudaMemcpyAsync(pinned, from, bytes, cudaMemcpyDeviceToHost, stream_.get()),
               "cudaMemcpyAsync");
  }

  void mark() override {
    kernel_stream();
    if (spare_marks_.empty()) spare_marks_.push_back(make_event());
    check_cuda(cudaEventRecord(spare_marks_.back().get(), stream_.get()), "cudaEventRecord");
    marks_.push_back(std::move(spare_marks_.back()));
    spare_marks_.pop_back();
  }

  bool pass_mark() override {
    Capture::interrupt(uses_copy_stream);
    const cudaError_t status = cudaEventQuery(marks_.front().get());
    if (status == cudaErrorNotReady) return false;
    check_cuda(status, "cudaEventQuery");
    spare_marks_.push_back(std::move(marks_.front()));
    marks_.pop_front();
    return true;
  }

 private:
  // Also makes the GPU current.
  cudaStream_t kernel_stream() const {
    Capture::interrupt(uses_copy_stream);
    const auto& backend = static_cast<const CudaBackend&>(backend_of(gpu_));
    backend.activate();
    return backend.stream();
  }

  // What `second` is given from now on waits for what `first` has been given so far.
  static void order(cudaStream_t first, const CudaEvent& event, cudaStream_t second) {
    check_cuda(cudaEventRecord(event.get(), first), "cudaEventRecord");
    check_cuda(cudaStreamWaitEvent(second, event.get(), 0), "cudaStreamWaitEvent");
  }

  Device gpu_;
  CudaStream stream_;
  CudaEvent kernels_done_, copied_;
  std::deque<CudaEvent> marks_;
  std::vector<CudaEvent> spare_marks_;
};

}  // namespace

PinnedContext::PinnedContext(Device gpu) {
  pool_of(Device::cpu())->replace_backend(std::make_unique<PinnedBackend>(gpu));
}

std::unique_ptr<CopyStream> make_copy_stream(Device gpu) {
  return std::make_unique<CudaCopyStream>(gpu);
}

}  // namespace reel
