#pragma once

#include <memory>

#include "reel/core/backend.h"

namespace reel {

std::unique_ptr<Backend> make_cpu_backend(int threads);
std::unique_ptr<Backend> make_dry_run_backend();

// From cuda_backend.cpp, or from no_cuda.cpp in a build without the toolkit.
std::unique_ptr<Backend> make_cuda_backend(int index);
int count_cuda_devices();
bool has_tensor_cores_for_float32(int index);

}  // namespace reel
