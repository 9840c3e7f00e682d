#include <algorithm>
#include <cstring>

#include "reel/core/capture.h"
#include "reel/core/cuda_backend.h"
#include "reel/core/cuda_probe.h"
#include "reel/core/fail.h"

#include "backends.h"
#include "cuda/handles.h"

namespace reel {
namespace {

constexpr std::int64_t stage_bytes = 2 << 20;
constexpr std::size_t record_bytes = sizeof(Fault) + CudaBackend::arrival_counts * sizeof(unsigned);

cudaError_t count_devices(int& count) {
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return status;
  cudaGetLastError();
  count = 0;
  return status;
}

int driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

// "13.0"
std::string release_of(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string driver_and_build() {
  return fmt::format("the driver supports CUDA {}, and this build is of CUDA {}",
                     release_of(driver_version()), release_of(CUDART_VERSION));
}

[[noreturn]] void refuse(int index, std::string_view why) {
  fail("cuda:{} is not available: {}", index, why);
}

void check_listed(int index) {
  int count = 0;
  const cudaError_t status = count_devices(count);
  if (index < count) return;
  if (!has_cuda_driver()) refuse(index, "no NVIDIA driver is installed");
  if (status == cudaErrorInsufficientDriver)
    refuse(index, driver_and_build() + "; update the driver");
  if (status != cudaSuccess) refuse(index, cudaGetErrorString(status));
  refuse(index, fmt::format("the driver shows {} GPU(s)", count));
}

// A capture forbids cudaMalloc, because a replay would not repeat it. The pool's blocks stay.
class AllocationAllowed {
 public:
  AllocationAllowed() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~AllocationAllowed() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  AllocationAllowed(const AllocationAllowed&) = delete;
  AllocationAllowed& operator=(const AllocationAllowed&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

cudaDeviceProp properties_of(int index) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, index), "cudaGetDeviceProperties");
  return properties;
}

void check_kernels_load(int index, cudaStream_t stream) {
  const cudaError_t status = launch_empty_kernel(stream);
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status != cudaErrorNoKernelImageForDevice) {
    fail("{}; {}", cudaGetErrorString(status), driver_and_build());
  }
  const cudaDeviceProp gpu = properties_of(index);
  fail(
      "this build has no code for the {}, of compute capability {}.{}; see "
      "CMAKE_CUDA_ARCHITECTURES",
      gpu.name, gpu.major, gpu.minor);
}

}  // namespace

void check_cuda(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next call that asks would take the blame
  fail("{}: {}", call, cudaGetErrorString(status));
}

bool has_cuda_driver() {
  int count = 0;
  return driver_version() > 0 || count_devices(count) != cudaErrorInsufficientDriver;
}

int count_cuda_devices() {
  int count = 0;
  count_devices(count);
  return count;
}

bool has_tensor_cores_for_float32(int index) {
  check_listed(index);
  constexpr int ampere = 8;
  return properties_of(index).major >= ampere;
}

std::unique_ptr<Backend> make_cuda_backend(int index) {
  check_listed(index);
  try {
    auto backend = std::make_unique<CudaBackend>(index);
    check_kernels_load(index, backend->stream());
    open_cublas();
    return backend;
  } catch (const Error& error) {
    refuse(index, error.what());
  }
}

CudaBackend::CudaBackend(int index) : index_(index) {
  activate();
  stream_ = make_stream();
  void* fault = nullptr;
  check_cuda(cudaMalloc(&fault, record_bytes), "cudaMalloc");
  fault_.reset(fault);
  clear_fault();
}

CudaBackend::~CudaBackend() { finish(); }

void CudaBackend::activate() const {
  if (const Capture* capture = Capture::current();
      capture != nullptr && !capture->captures(*this)) {
    Capture::interrupt("the step uses a second GPU");
  }
  check_cuda(cudaSetDevice(index_), "cudaSetDevice");
}

std::string CudaBackend::description() const { return properties_of(index_).name; }

void* CudaBackend::allocate(std::int64_t bytes) {
  activate();
  const AllocationAllowed allowed;
  void* block = nullptr;
  return allocated(cudaMalloc(&block, bytes), "cudaMalloc") ? block : nullptr;
}

void CudaBackend::release(void* block) noexcept {
  Capture::interrupt("the step has to give memory back to the driver");
  finish();  // queued kernels may still use the block
  cudaFree(block);
}

std::int64_t CudaBackend::free_bytes() const {
  Capture::interrupt("the step asks the driver for its free memory");
  activate();
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return static_cast<std::int64_t>(free);
}

CudaBackend::Stage& CudaBackend::free_stage() {
  Stage& stage = stages_[next_stage_++ % stages_.size()];
  if (stage.copied) {
    check_cuda(cudaEventSynchronize(stage.copied.get()), "cudaEventSynchronize");
    return stage;
  }
  void* memory = nullptr;
  check_cuda(cudaMallocHost(&memory, stage_bytes), "cudaMallocHost");
  stage.memory.reset(memory);
  stage.copied = make_event();
  return stage;
}

void CudaBackend::upload(void* to, const void* host, std::int64_t bytes) {
  Capture::interrupt("the step copies from the host");
  activate();
  for (std::int64_t done = 0; done < bytes; done += stage_bytes) {
    const std::int64_t part = std::min(stage_bytes, bytes - done);
    const Stage& stage = free_stage();
    std::memcpy(stage.memory.get(), static_cast<const std::byte*>(host) + done, part);
    check_cuda(cudaMemcpyAsync(static_cast<std::byte*>(to) + done, stage.memory.get(), part,
                               cudaMemcpyHostToDevice, stream()),
               "cudaMemcpyAsync");
    check_cuda(cudaEventRecord(stage.copied.get(), stream()), "cudaEventRecord");
  }
}

void CudaBackend::download(void* host, const void* from, std::int64_t bytes) {
  Capture::interrupt("the step reads a value on the host");
  activate();
  check_cuda(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, stream()),
             "cudaMemcpyAsync");
  wait();
}

void CudaBackend::wait() {
  Capture::interrupt("the step waits for the GPU");
  activate();
  Fault fault;
  check_cuda(cudaMemcpyAsync(&fault, fault_.get(), sizeof fault, cudaMemcpyDeviceToHost, stream()),
             "cudaMemcpyAsync");
  check_cuda(cudaStreamSynchronize(stream()), "cudaStreamSynchronize");
  if (fault.kind == Fault::none) return;
  clear_fault();
  throw_fault(fault);
}

void CudaBackend::finish() noexcept {
  Capture::interrupt("the step waits for the GPU");
  cudaSetDevice(index_);
  cudaStreamSynchronize(stream());
}

void CudaBackend::clear_fault() {
  check_cuda(cudaMemsetAsync(fault_.get(), 0, record_bytes, stream()), "cudaMemsetAsync");
}

}  // namespace reel
