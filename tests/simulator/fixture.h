#pragma once

#include <cstddef>
#include <vector>

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include "kernels.h"
#include "simulator/queries.h"

namespace reel::sim::samples {

inline void ok(cudaError_t status) { EXPECT_EQ(status, cudaSuccess); }

/// A stream, and shorthands whose memory, streams and events last as long as this object.
class Gpu {
 public:
  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() {
    for (cudaEvent_t event : events_) ok(cudaEventDestroy(event));
    for (cudaStream_t each : streams_) ok(cudaStreamDestroy(each));
    for (void* block : device_) ok(cudaFree(block));
    for (void* block : pinned_) ok(cudaFreeHost(block));
    cudaGetLastError();
  }

  cudaStream_t new_stream() {
    ok(cudaStreamCreateWithFlags(&streams_.emplace_back(), cudaStreamNonBlocking));
    return streams_.back();
  }

  cudaEvent_t new_event() {
    ok(cudaEventCreateWithFlags(&events_.emplace_back(), cudaEventDisableTiming));
    return events_.back();
  }

  template <class T = float>
  T* allocate(std::size_t count) {
    ok(cudaMalloc(&device_.emplace_back(), count * sizeof(T)));
    return static_cast<T*>(device_.back());
  }

  float* allocate_pinned(std::size_t count) {
    ok(cudaMallocHost(&pinned_.emplace_back(), count * sizeof(float)));
    return static_cast<float*>(pinned_.back());
  }

  template <class T = float>
  T* upload(const std::vector<T>& values) {
    T* data = allocate<T>(values.size());
    ok(cudaMemcpyAsync(static_cast<void*>(data), static_cast<const void*>(values.data()),
                       values.size() * sizeof(T), cudaMemcpyHostToDevice, stream));
    wait();
    return data;
  }

  template <class T>
  std::vector<T> download(const T* data, std::size_t count) {
    std::vector<T> values(count);
    ok(cudaMemcpyAsync(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
    wait();
    return values;
  }

  template <class T>
  T read(const T* data) {
    return download(data, 1)[0];
  }

  void wait() const { ok(cudaStreamSynchronize(stream)); }

 private:
  std::vector<cudaStream_t> streams_;
  std::vector<cudaEvent_t> events_;
  std::vector<void*> device_;
  std::vector<void*> pinned_;

 public:
  cudaStream_t stream = new_stream();
};

/// Distinct neighbours between -5 and 5.
template <class T = float>
std::vector<T> pattern(int count) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = T(i * 761 % 2000) / 200 - 5;
  return values;
}

}  // namespace reel::sim::samples
