#include "reel/kernels/batch_norm.h"

#include <tuple>
#include <utility>

#include "reel/autograd/whole_batch.h"
#include "reel/kernels/formulas.h"

#include "batch_norm_peers.h"
#include "support.h"

namespace reel {
namespace {

constexpr std::string_view batch_norm_op = "batch_norm";

BatchPeers* current_peers() {
  return WholeBatch::current() == nullptr ? nullptr : WholeBatch::current()->peers;
}

void check(const Tensor& x, const Tensor& weight, const Tensor& bias,
           const RunningStatistics& running, bool training) {
  const Operand input{"the input", x};
  const Operand per_channel[] = {{"the weight", weight},
                                 {"the bias", bias},
                                 {"the running mean", running.mean, /*optional=*/training},
                                 {"the running variance", running.variance, /*optional=*/training}};
  for (const Operand& operand : per_channel) check_operands(batch_norm_op, {input, operand});
  if (x.dim() < 2)
    fail("{}: expected an input [N, C, ...], got {}", batch_norm_op, to_string(x.shape()));
  for (const Operand& operand : per_channel) check_shape(batch_norm_op, operand, {x.size(1)});

  check_same_device(batch_norm_op, input, {"the count of batches", running.batches});
  if (running.batches.defined() &&
      (running.batches.dtype() != DType::int64 || running.batches.numel() != 1)) {
    fail("{}: the count of batches must be one int64, got {} {}", batch_norm_op,
         to_string(running.batches.dtype()), to_string(running.batches.shape()));
  }
  if (training && current_peers() == nullptr && x.numel() > 0 && x.numel() == x.size(1)) {
    fail("{}: training needs more than one value per channel, got {}; use a larger batch",
         batch_norm_op, to_string(x.shape()));
  }
}

// Fills in forward.mean and forward.inverse_deviation from the batch, and returns its number of
// values per channel.
double measure(kernels::BatchNorm& forward, const RunningStatistics& running,
               BatchNormOptions options, BatchPeers* peers) {
  forward.mean = empty_like(forward.weight);
  forward.inverse_deviation = empty_like(forward.weight);
  if (forward.x.numel() == 0 && peers == nullptr) {  // an empty batch teaches nothing
    fill(forward.mean, 0);
    fill(forward.inverse_deviation, 1);
    return 0;
  }
  const kernels::BatchNormStatistics statistics{
      .mean = forward.mean,
      .inverse_deviation = forward.inverse_deviation,
      .x = forward.x,
      .running_mean = contiguous_if_defined(running.mean),
      .running_variance = contiguous_if_defined(running.variance),
      .batches = running.batches,
      .momentum = options.momentum,
      .epsilon = options.eps};
  auto rows = static_cast<double>(forward.x.size(0));
  if (peers == nullptr) {
    launch(forward.x.device(), statistics);
  } else {
    rows = measure_with(*peers, statistics);
  }
  if (!running.mean.is_contiguous()) copy(running.mean, statistics.running_mean);
  if (!running.variance.is_contiguous()) copy(running.variance, statistics.running_variance);
  return rows;
}

}  // namespace

Var batch_norm(const Var& x, const Var& weight, const Var& bias, const RunningStatistics& running,
               BatchNormOptions options) {
  if (keeps_slope(options.activation)) {
    const Activation activation = std::exchange(options.activation, Activation::none);
    return activate(batch_norm(x, weight, bias, running, options), activation);
  }
  check(x.value(), weight.value(), bias.value(), running, options.training);

  const Tensor y = empty_channels_last(x.shape(), x.value().options());
  kernels::BatchNorm forward{.y = channel_rows(y),
                             .x = channel_rows(channels_last(x.value())),
                             .weight = contiguous(weight.value()),
                             .bias = contiguous(bias.value()),
                             .activation = options.activation};
  BatchPeers* const peers = options.training ? current_peers() : nullptr;
  double rows = 0;  // that the statistics came from
  if (options.training) {
    rows = measure(forward, running, options, peers);
  } else {
    forward.mean = clone(running.mean);  // training may move it before backward reads it
    forward.inverse_deviation =
        kernels::map(kernels::InverseDeviation{.epsilon = options.eps}, running.variance);
  }
  launch(y.device(), forward);
  forward.y = {};  // the tape keeps it, if it must

  const double share = rows > 0 ? 1 / rows : 0;
  // The CPU makes a ReLU's mask again from x, so the tape need not keep the output.
  const bool remakes_mask = options.activation == Activation::relu && y.device().is_cpu();
  auto backward = [forward, share, peers, remakes_mask](OutputGradient& output,
                                                        Gradients inputs) mutable {
    const Tensor& dy = output.value;
    if (!remakes_mask) forward.activation = output.activation;
    if (output.output.defined()) forward.y = channel_rows(output.output);
    const Tensor dy_rows = channel_rows(channels_last(dy));
    const Tensor dweight = empty_like(forward.weight);
    const Tensor dbias = empty_like(forward.weight);
    launch(dy.device(), kernels::BatchNormWeightGradient{dweight, dbias, dy_rows, forward});
    if (inputs[0].needed()) {
      kernels::BatchNormInputGradient gradient{{}, dy_rows, dweight, dbias, share, forward};
      if (peers != nullptr) {
        std::tie(gradient.dweight, gradient.dbias) = sums_over(*peers, dweight, dbias);
      }
      inputs[0].write(channels_last_order(dy.dim()), [&](const Gradient::Target& to) {
        const Tensor dx = to.accumulate ? empty_like(to.tensor) : to.tensor;
        gradient.dx = channel_rows(dx);
        launch(dy.device(), gradient);
        if (to.accumulate) kernels::map_into(to.tensor, kernels::Add{}, to.tensor, dx);
      });
    }
    inputs[1].add(dweight);
    inputs[2].add(dbias);
  };
  const Var mean = options.training ? Tensor() : running.mean;
  const Var variance = options.training ? Tensor() : running.variance;
  const Attribute attributes[] = {
      {"eps", options.eps}, {"training", std::int64_t{options.training}}, {"relu", 1}};
  Op op(batch_norm_op, {}, remakes_mask ? Activation::none : options.activation);
  op.attributes = std::span(attributes).first(remakes_mask ? 3 : 2);
  return record(op, y, {x, weight, bias, mean, variance}, std::move(backward));
}

}  // namespace reel
