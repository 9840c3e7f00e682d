#include "reel/train/data_parallel.h"

#include "reel/core/fail.h"

#include "parallel/replica.h"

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

DataParallel::DataParallel(nn::Model& model, nn::Optimizer& optimizer,
                           const ParallelOptions& options)
    : replica_(std::make_unique<Replica>(model, optimizer, options)) {}

DataParallel::~DataParallel() = default;
DataParallel::DataParallel(DataParallel&&) noexcept = default;
DataParallel& DataParallel::operator=(DataParallel&&) noexcept = default;

Shard DataParallel::shard() const { return replica_->shard(); }

GlobalLoss DataParallel::backward(const Batch& own, const Loss& loss,
                                  std::int64_t micro_batch_size) {
  return replica_->backward(own, loss, micro_batch_size);
}

GlobalLoss DataParallel::backward(const Batch& own,
                                  const std::function<Var(const Batch&)>& mean_loss,
                                  std::int64_t micro_batch_size) {
  return replica_->backward(own, mean_loss, micro_batch_size);
}

void DataParallel::step() { replica_->step(); }

StepCost DataParallel::cost() const { return replica_->cost(); }

}  // namespace reel
