#pragma once

#include <functional>
#include <memory>

#include "reel/core/backend.h"

namespace reel {

std::unique_ptr<Backend> make_cpu_backend(int threads);
std::unique_ptr<Backend> make_dry_run_backend();

// From cuda_*.cpp, or from no_cuda.cpp in a build without the toolkit.

/// Fails, with the reason, unless reel's kernels and cuBLAS can run on that GPU.
std::unique_ptr<Backend> make_cuda_backend(int index);
bool has_cuda_driver();
int count_cuda_devices();
bool has_tensor_cores_for_float32(int index);
/// From here on, the work that a CUDA back end is given goes into a graph, and does not run.
void begin_cuda_capture(Backend& backend);
/// Returns what launches that graph. The back end must outlive it.
std::function<void()> end_cuda_capture(Backend& backend);

}  // namespace reel
