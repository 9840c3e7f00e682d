#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "reel/distributed/gradient_reducer.h"
#include "reel/distributed/step_meter.h"
#include "reel/train/checkpoint.h"
#include "reel/train/data_parallel.h"

#include "fit/split_batch.h"

namespace reel {

/// One rank's copy of a model in training: DataParallel, with what fit needs besides.
class Replica {
 public:
  /// `settings` are more things on which the ranks must agree.
  Replica(nn::Model& model, nn::Optimizer& optimizer, const ParallelOptions& options,
          Texts settings = {});
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  Shard shard() const { return shard_; }
  /// Whether this rank runs the optimizer.
  bool updates() const { return !has_server() || ranks_.rank() == 0; }

  /// Starts a step's clock before backward() would, so that it takes in the making of the batch.
  void begin_step() { meter_.begin_step(); }
  GlobalLoss backward(const Batch& own, const MeanLoss& mean_loss, std::int64_t micro_batch_size);
  GlobalLoss backward(const Batch& own, const Loss& loss, std::int64_t micro_batch_size);
  void step();
  StepCost cost() const;

 private:
  /// What a rank brings to a global batch.
  struct Portion {
    std::int64_t rows, parts;  // parts are micro-batches
    std::uint64_t frozen;      // a hash of which parameters are
  };
  using Portions = std::vector<Portion>;

  bool has_server() const { return options_.strategy == Strategy::parameter_server; }

  void agree(Texts settings);
  std::uint64_t follow_freezing();
  Portions gather(Portion own);
  void begin_sum(const Portions& portions);
  std::vector<Tensor> run_parts(const Batch& own, const MeanLoss& mean_loss,
                                const Portions& portions, std::int64_t rows);
  static std::vector<int> ranks_with_rows(const Portions& portions);
  std::vector<int> peers_in_part(const Portions& portions, int part) const;
  void share_buffers(const Portions& portions);

  nn::Model& model_;
  nn::Optimizer& optimizer_;
  ParallelOptions options_;
  Shard shard_;
  Ranks ranks_;     // a group of its own, so that its messages mix with nobody's
  bool connected_;  // whether messages really pass
  bool needs_two_rows_;

  std::vector<Parameter> parameters_;  // the model's, and any others of the optimizer's
  std::vector<Tensor> buffers_;
  std::vector<std::byte> packed_buffers_;

  StepMeter meter_;
  std::unique_ptr<GradientReducer> reducer_;  // with several ranks
  std::uint64_t frozen_ = 0;                  // when that was made
};

}  // namespace reel
