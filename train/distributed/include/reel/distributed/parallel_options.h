// How several ranks share the training of one model, and what that costs.
#pragma once

#include <cstdint>
#include <string_view>

#include "reel/data/loader.h"
#include "reel/distributed/ranks.h"

namespace reel {

/// Where the ranks' gradients meet.
enum class Strategy : std::uint8_t {
  /// Every rank computes, gets the whole batch's gradient, and updates its own copy of the weights.
  allreduce,
  /// Rank 0 computes no batch. It alone gets the gradient and runs the optimizer, and it sends the
  /// weights back. This needs two ranks or more.
  parameter_server
};
/// "allreduce" or "parameter-server"
std::string_view to_string(Strategy strategy);

/// Who trains together, and how.
struct ParallelOptions {
  /// By default this process works alone, even under a launcher. See Ranks::world.
  Ranks ranks = {};
  Strategy strategy = Strategy::allreduce;
  /// Whether batch norm takes its statistics over the global batch. If not, each rank uses its own
  /// rows, and the model keeps the running statistics of the first rank that computes.
  bool global_batch_norm = true;
};

/// The ranks that compute: all but a parameter server.
int workers_of(const ParallelOptions& options);

/// The rows of each global batch that are this rank's. A parameter server has none.
Shard shard_of(const ParallelOptions& options);

/// A step on several ranks: means over the steps after the first, and over the ranks that compute.
struct StepCost {
  double compute_ms = 0;
  /// Spent on moving and adding gradients and weights, during backward or after it.
  double communication_ms = 0;
  /// Spent on waiting for slower ranks or for the server's update, and on small messages.
  double waiting_ms = 0;
  /// The share of the gradients' traffic that was over when a rank finished backward.
  double overlap = 0;
  /// Of gradients and weights, by the rank that sends most.
  std::int64_t bytes_sent = 0;
};

}  // namespace reel
