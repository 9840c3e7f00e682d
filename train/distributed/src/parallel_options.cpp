#include "reel/distributed/parallel_options.h"

#include "reel/core/fail.h"

namespace reel {

std::string_view to_string(Strategy strategy) {
  return strategy == Strategy::allreduce ? "allreduce" : "parameter-server";
}

int workers_of(const ParallelOptions& options) {
  const int ranks = options.ranks.size();
  if (options.strategy == Strategy::allreduce) return ranks;
  if (ranks < 2) {
    fail(
        "parameter-server needs two ranks or more, since rank 0 computes no batch; start it with "
        "mpiexec -n 2, or use allreduce");
  }
  return ranks - 1;
}

Shard shard_of(const ParallelOptions& options) {
  const int workers = workers_of(options);
  const int index = options.ranks.rank() - (options.ranks.size() - workers);
  return index < 0 ? Shard{0, 0} : Shard{index, workers};
}

}  // namespace reel
