// Memory known in advance, from a dry run: the real code on a device that computes nothing.
#pragma once

#include <cstdint>
#include <functional>

#include "reel/train/fit.h"

namespace reel {

/// The peak of the memory that `work` would take on `device`, with the context's threads. `work`
/// gets the device's shape-only twin, and makes its model and its tensors there.
std::int64_t peak_bytes(Device device, const std::function<void(Device twin)>& work);

/// Does what takes memory in fit, for a model on a dry-run device: loading, steps with batches of
/// each size, the copies for checkpoints and early stopping, and the evaluation. `data` has `rows`
/// rows as far as this goes, and is not read. No file is touched.
void rehearse_fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Dataset& data,
                  std::int64_t rows, const FitOptions& options);
/// The same for fit on one batch.
void rehearse_fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Batch& batch,
                  const FitOptions& options);

/// Throws OutOfMemory, with the amount, if `bytes` pass the context's limit or the machine's RAM.
void check_memory(std::int64_t bytes, Device device);

}  // namespace reel
