// From rank 0 to the other ranks. Each of these is a collective.
#pragma once

#include <functional>
#include <span>

#include "reel/train/ranks.h"

#include "fit/checkpoint.h"

namespace reel {

/// Overwrites a dense tensor, on any device, that has the same shape and strides on every rank.
void broadcast_into(const Ranks& ranks, const Tensor& tensor);

/// Rank 0's dense tensors. The other ranks get them on the CPU, outside the memory limit.
Tensors broadcast(const Ranks& ranks, const Tensors& tensors);
Texts broadcast(const Ranks& ranks, const Texts& texts);
Scores broadcast(const Ranks& ranks, const Scores& scores);
Checkpoint broadcast(const Ranks& ranks, Checkpoint checkpoint);

/// Runs `work` on rank 0 while the others wait. If it throws, they throw an Error with its message.
void on_first_rank(const Ranks& ranks, const std::function<void()>& work);

// For packing tensors into a message. They are dense, and on any device.
void read_bytes(const Tensor& tensor, std::span<std::byte> host);
void write_bytes(const Tensor& tensor, std::span<const std::byte> host);

}  // namespace reel
