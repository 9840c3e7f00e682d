#include "reel/train/data_parallel.h"

#include "fit/replica.h"

namespace reel {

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
