// From rank 0 to the other ranks. Each of these is a collective.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "reel/core/tensor.h"
#include "reel/distributed/ranks.h"

namespace reel {

/// Overwrites a dense tensor, on any device, that has the same shape and strides on every rank.
void broadcast_into(const Ranks& ranks, const Tensor& tensor);

/// Rank 0's dense tensors. The other ranks get them on the CPU, outside the memory limit.
std::map<std::string, Tensor> broadcast(const Ranks& ranks,
                                        const std::map<std::string, Tensor>& tensors);
std::map<std::string, std::string> broadcast(const Ranks& ranks,
                                             const std::map<std::string, std::string>& texts);
std::map<std::string, double> broadcast(const Ranks& ranks,
                                        const std::map<std::string, double>& numbers);

/// Runs `work` on rank 0 while the others wait. If it throws, they throw an Error with its message.
void on_first_rank(const Ranks& ranks, const std::function<void()>& work);

// For packing tensors into a message. They are dense, and on any device.
void read_bytes(const Tensor& tensor, std::span<std::byte> host);
void write_bytes(const Tensor& tensor, std::span<const std::byte> host);

}  // namespace reel
