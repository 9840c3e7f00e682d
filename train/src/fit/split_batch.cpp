#include "fit/split_batch.h"

#include <algorithm>
#include <utility>

#include "reel/autograd/ops.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/batch_part.h"
#include "reel/nn/mode_guard.h"

namespace reel {
namespace {

Tensor plus(const Tensor& a, const Tensor& b) { return (Var(a) + Var(b)).value(); }

// Adds the weights of one part's means to `sums`.
class WeightTally final : WholeBatch {
 public:
  explicit WeightTally(std::vector<Tensor>& sums) : sums_(sums) {}

  Tensor divisor(const Tensor& target, const Weigh& weigh) override {
    Tensor weight = weigh(target);
    if (means_ == sums_.size()) {
      sums_.push_back(weight);
    } else {
      sums_[means_] = plus(sums_[means_], weight);
    }
    ++means_;
    return weight;
  }

 private:
  std::vector<Tensor>& sums_;
  std::size_t means_ = 0;
};

}  // namespace

MeanLoss mean_loss_of(const nn::Model& model, const Loss& loss) {
  return [&](const Batch& rows) {
    return loss(model.forward(vars_of(rows.inputs())), vars_of(rows.targets()));
  };
}

SplitBatch::SplitBatch(const nn::Model& model, MeanLoss mean_loss, Parts parts)
    : model_(model), mean_loss_(std::move(mean_loss)), parts_(std::move(parts)) {}

Batch SplitBatch::enter(std::int64_t part) {
  targets_.clear();  // before the next takes its memory
  Batch batch = parts_.at(part);
  part_ = part;
  targets_ = batch.targets();
  means_ = 0;
  share = double(batch.x.size(0)) / double(parts_.rows);
  return batch;
}

void SplitBatch::accumulate(std::int64_t first_row, const std::function<void(const Pass&)>& finish,
                            const std::function<void(std::int64_t)>& prepare) {
  for (std::int64_t part = 0; part < parts_.count; ++part) {
    if (prepare) prepare(part);
    const Batch batch = enter(part);
    Tape tape;
    const Var mean = nn::run_part(model_, {first_row, part + 1 == parts_.count},
                                  [&] { return mean_loss_(batch); });
    finish({part, batch.x.size(0), mean,
            [&](BackwardListener* listener) { backward(tape, mean, listener); }});
    first_row += batch.x.size(0);
  }
}

Tensor SplitBatch::divisor(const Tensor& target, const Weigh& weigh) {
  if (part_ == 0) totals_.push_back(total_weight(target, weigh));
  if (means_ == totals_.size()) return weigh(target);  // a mean that not all parts have
  return (Var(totals_[means_++]) * share).value();
}

Tensor SplitBatch::total_weight(const Tensor& target, const Weigh& weigh) {
  Tensor total = weigh(target);
  const auto given = std::ranges::find_if(targets_, [&](const Tensor& y) {
    return target.is_set_to(y) ||
           (targets_.size() == 1 && target.is_alias_of(y) && target.numel() == y.numel());
  });
  if (given != targets_.end()) {
    for (std::int64_t part = 1; part < parts_.count; ++part) {
      total = plus(total, weigh(parts_.at(part).targets()[given - targets_.begin()]));
    }
  } else {
    if (!later_weights_) later_weights_ = run_later_parts();
    if (means_ < later_weights_->size()) total = plus(total, (*later_weights_)[means_]);
  }
  if (parts_.sum_over_ranks && !total.device().is_dry_run()) {
    fill(total, parts_.sum_over_ranks(total.item<double>()));
  }
  return total;
}

// For a loss that makes its own targets, which only running it can show.
std::vector<Tensor> SplitBatch::run_later_parts() const {
  const ModeGuard evaluation(model_, false);  // so that the model's state stays
  const NoGrad no_grad;
  std::vector<Tensor> weights;
  for (std::int64_t part = 1; part < parts_.count; ++part) {
    WeightTally tally(weights);
    if (const Batch batch = parts_.at(part); batch.x.size(0) > 0) mean_loss_(batch);
  }
  return weights;
}

}  // namespace reel
