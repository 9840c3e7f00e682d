// Memory known in advance, from a dry run: the real code on a device that computes nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "reel/train/fit.h"

namespace reel {

/// The peak of the memory that `work` would take on `device`, with the context's threads. `work`
/// gets the device's shape-only twin, and makes its model and its tensors there.
std::int64_t peak_bytes(Device device, const std::function<void(Device twin)>& work);

/// Does what takes memory in fit: loading, steps with batches of each size, the copies for
/// checkpoints and early stopping, and the evaluation. `data` has `rows` rows as far as this goes.
/// No file is touched. A dry-run device reads no data. On a real one the steps are real, at a
/// learning rate of 0, so give it a model and an optimizer that you then throw away.
void rehearse_fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Dataset& data,
                  std::int64_t rows, const FitOptions& options);
/// The same for fit on one batch.
void rehearse_fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Batch& batch,
                  const FitOptions& options);

/// The most that the context's tensors on a device may take, those that are live included.
struct MemoryLimit {
  std::int64_t bytes = 0;
  /// For people: "the memory limit", or "7.5 GiB free, less a margin of 768.0 MiB".
  std::string source;
};
/// The context's limit, if that much is to be had. Otherwise it is what the GPU or the machine has
/// free, cgroups and ulimit considered, less a margin for all that is not a tensor: a tenth, but at
/// least 256 MiB or half.
MemoryLimit usable_memory(Device device);

/// Throws OutOfMemory, with the amount, if a peak of `bytes` passes the context's limit or the
/// machine's RAM, or without a limit, what is free. `remedy` gives the end of the message.
void check_memory(std::int64_t bytes, Device device,
                  const std::function<std::string()>& remedy = {});

}  // namespace reel
