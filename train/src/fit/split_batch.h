#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "reel/autograd/whole_batch.h"
#include "reel/data/dataset.h"
#include "reel/train/evaluate.h"

namespace reel {

inline Vars vars_of(const std::vector<Tensor>& tensors) { return {tensors.begin(), tensors.end()}; }

/// Runs a model on some rows, and gives their mean loss.
using MeanLoss = std::function<Var(const Batch&)>;
/// Both must outlive the result.
MeanLoss mean_loss_of(const nn::Model& model, const Loss& loss);

/// Rows that go through a model in parts, as micro-batches or the batches of an evaluation, and on
/// several ranks perhaps. The first part's loss finds the weight of all rows for each weighted mean
/// in it, so that the parts add up to the whole whatever else the loss does.
class SplitBatch final : public WholeBatch {
 public:
  struct Parts {
    /// Of this rank. Only the last may have no rows, unless all have none.
    std::int64_t count;
    std::function<Batch(std::int64_t part)> at;
    /// Of all ranks.
    std::int64_t rows;
    /// A collective of the ranks that have rows; empty for a process alone.
    std::function<double(double)> sum_over_ranks = {};
  };

  SplitBatch(const nn::Model& model, MeanLoss mean_loss, Parts parts);

  /// Returns a part, which is the one that ops are given from now on. Start with part 0.
  Batch enter(std::int64_t part);

  /// One micro-batch, between its forward and its backward pass.
  struct Pass {
    std::int64_t part, rows;
    const Var& mean_loss;
    std::function<void(BackwardListener*)> backward;
  };
  /// Gradient accumulation. For each part it calls `prepare`, if there is one, runs the forward
  /// pass, and has `finish` run the backward pass. `first_row` is that of part 0 in the whole
  /// batch.
  void accumulate(std::int64_t first_row, const std::function<void(const Pass&)>& finish,
                  const std::function<void(std::int64_t part)>& prepare = {});

  Tensor divisor(const Tensor& target, const Weigh& weigh) override;

 private:
  Tensor total_weight(const Tensor& target, const Weigh& weigh);
  std::vector<Tensor> run_later_parts() const;

  const nn::Model& model_;
  MeanLoss mean_loss_;
  Parts parts_;

  std::int64_t part_ = 0;
  std::vector<Tensor> targets_;  // of the present part
  std::size_t means_ = 0;        // that its loss has taken so far

  // For each weighted mean, in the order in which a loss takes them.
  std::vector<Tensor> totals_;
  std::optional<std::vector<Tensor>> later_weights_;
};

}  // namespace reel
