#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "reel/data/loader.h"
#include "reel/distributed/parallel_options.h"
#include "reel/nn/model.h"
#include "reel/nn/optimizer.h"
#include "reel/train/evaluate.h"

namespace reel {

class Replica;

/// The same on every rank.
struct GlobalLoss {
  /// Over all the rows of the global batch.
  double mean = 0;
  std::int64_t rows = 0;
};

/// Makes a training loop data-parallel. Every rank makes the same calls, in the same order.
///
///     DataParallel parallel(model, optimizer, {.ranks = Ranks::world()});
///     for (const Batch& batch : Loader(data, {.batch_size = 128, .shard = parallel.shard()})) {
///       parallel.backward(batch, cross_entropy);
///       parallel.step();
///     }
///
/// With one rank it computes what a plain loop would. On a dry-run device it takes the memory of
/// the real thing, and sends nothing.
///
/// PyTorch: nn.parallel.DistributedDataParallel
class DataParallel {
 public:
  /// Refuses ranks whose models, optimizers or options differ, and gives all of them rank 0's
  /// weights and optimizer state. Model and optimizer must outlive it, and stay on their device.
  DataParallel(nn::Model& model, nn::Optimizer& optimizer, const ParallelOptions& options);
  ~DataParallel();
  DataParallel(DataParallel&&) noexcept;
  DataParallel& operator=(DataParallel&&) noexcept;

  /// For LoaderOptions.
  Shard shard() const;

  /// Forward and backward. The global batch is the ranks' batches in their order; each may have any
  /// number of rows, or none. The gradient of its mean loss is added to the parameters of every
  /// rank, or of the server alone. At most `micro_batch_size` rows go through the model at once,
  /// unless that is 0.
  GlobalLoss backward(const Batch& own, const Loss& loss, std::int64_t micro_batch_size = 0);
  /// The same for any computation. `mean_loss` runs under a tape, and never gets an empty batch.
  GlobalLoss backward(const Batch& own, const std::function<Var(const Batch&)>& mean_loss,
                      std::int64_t micro_batch_size = 0);

  /// The optimizer's step, after which all ranks have the same model. Clip before it.
  void step();

  /// Of the steps so far; zeros with one rank.
  StepCost cost() const;

 private:
  std::unique_ptr<Replica> replica_;
};

}  // namespace reel
