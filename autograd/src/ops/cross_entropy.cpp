// The losses over classes.
#include "reel/kernels/cross_entropy.h"

#include <cmath>

#include "reel/kernels/fused.h"

#include "losses.h"

namespace reel {
namespace {

// [N, C, ...] without C.
Shape shape_of_rows(Shape logits) {
  logits.erase(1);
  return logits;
}

void check(std::string_view op, const Operand& input, const Var& target,
           const CrossEntropyOptions& options) {
  const Tensor& x = input.value;
  check_operands(op, {input, {"the weight", options.weight, /*optional=*/true}});
  if (x.dim() < 2 || x.size(1) == 0) {
    fail("{}: expected {} to be [N, classes] or [N, classes, ...], got {}", op, input.name,
         to_string(x.shape()));
  }
  if (is_floating(target.dtype())) {
    check_pair(op, input, target);
    if (options.ignore_index) fail("{}: ignore_index needs class indices for the target", op);
  } else if (target.dtype() == DType::int64) {
    check_same_device(op, input, {"the target", target.value()});
    check_shape(op, {"class indices", target.value()}, shape_of_rows(x.shape()));
  } else {
    fail("{}: class indices must be int64, got {}; convert them with cast()", op,
         to_string(target.dtype()));
  }
  check_constant(op, target);
  check_shape(op, {"a weight", options.weight}, {x.size(1)});
  const double smoothing = options.label_smoothing;
  if (std::isnan(smoothing) || smoothing < 0 || smoothing > 1) {
    fail("{}: label_smoothing must be from 0 to 1, got {}", op, smoothing);
  }
}

Var classify_with_gradient(std::string_view op, const Var& x,
                           const kernels::Classification& problem, Reduction reduction) {
  const kernels::CrossEntropyWithGradient fused{
      .loss = Tensor::empty({}, x.value().options()),
      .dlogits = empty_like(problem.logits),
      .scale = scale_of(reduction, shape_of_rows(x.shape()).numel()),
      .dloss = WholeBatch::current_share(),
      .problem = problem};
  launch(x.device(), fused);
  const auto backward = [problem, dx = fused.dlogits, scale = fused.scale, expected = fused.dloss](
                            const OutputGradient& dloss, Gradients inputs) {
    if (dloss.seed != expected) {
      launch(dx.device(), kernels::CrossEntropyGradient{dx, dloss.value, scale, problem});
    }
    inputs[0].add(dx);
  };
  return record(op, fused.loss, {x}, backward);
}

// What a mean over these class indices divides by, in float64.
Tensor total_weight(const Tensor& target, const CrossEntropyOptions& options) {
  const Var indices = reshape(target, {target.numel()});
  const auto weights_of = [&](const Var& classes) {
    return index_select(cast(options.weight, DType::float64), 0, classes);
  };
  if (!options.ignore_index) return sum(weights_of(indices)).value();
  const Var counts = indices != double(*options.ignore_index);
  if (!options.weight.defined()) return sum(cast(counts, DType::float64)).value();
  return sum(where(counts, weights_of(where(counts, indices, 0.0)), 0.0)).value();
}

Var classify(std::string_view op, const Var& x, const Var& target,
             const CrossEntropyOptions& options, bool normalised) {
  check(op, {normalised ? "the input" : "the logits", x.value()}, target, options);
  const bool by_index = target.dtype() == DType::int64;
  const kernels::Classification problem{
      .logits = channels_last(x.value()),
      .target = by_index ? contiguous(target.value()) : channels_last(target.value()),
      .weight = contiguous_if_defined(options.weight),
      .smoothing = options.label_smoothing,
      .ignored = options.ignore_index,
      .normalised = normalised};

  // Such a mean divides by a number that only the device knows.
  const bool weighted_mean = options.reduction == Reduction::mean && by_index &&
                             (options.weight.defined() || options.ignore_index);
  if (!weighted_mean && makes_gradient_at_once(x, options.reduction)) {
    return classify_with_gradient(op, x, problem, options.reduction);
  }
  const Tensor losses = Tensor::empty(shape_of_rows(x.shape()), x.value().options());
  const bool is_part = WholeBatch::current_share() != 1;
  const Tensor row_weights = weighted_mean && !is_part ? empty_like(losses) : Tensor();
  launch(x.device(), kernels::CrossEntropy{losses, row_weights, problem});

  const Reduced reduced = reduce_losses(losses, weighted_mean ? Reduction::sum : options.reduction);
  const auto backward = [problem, scale = reduced.scale](const Tensor& dloss, Gradients inputs) {
    const Tensor dx = empty_like(problem.logits);
    launch(dx.device(), kernels::CrossEntropyGradient{dx, contiguous(dloss), scale, problem});
    inputs[0].add(dx);
  };
  Var loss = record(op, reduced.loss, {x}, backward);
  if (!weighted_mean) return loss;
  if (!is_part) return loss / kernels::sum_to(row_weights, {});
  const auto weigh = [&](const Tensor& indices) { return total_weight(indices, options); };
  return loss / cast(WholeBatch::current()->divisor(target.value(), weigh), x.dtype());
}

Var of_logits(const Var& logits, const Var& target, const CrossEntropyOptions& options) {
  return classify("cross_entropy", logits, target, options, /*normalised=*/false);
}

Var of_log_probabilities(const Var& x, const Var& target, const NllLossOptions& options) {
  if (target.defined() && is_floating(target.dtype())) {
    fail("nll_loss: class indices must be int64, got {}; cross_entropy takes probabilities",
         to_string(target.dtype()));
  }
  return classify("nll_loss", x, target,
                  {.weight = options.weight,
                   .ignore_index = options.ignore_index,
                   .reduction = options.reduction},
                  /*normalised=*/true);
}

}  // namespace

constinit const LossFunction<CrossEntropyOptions> cross_entropy(of_logits);
constinit const LossFunction<NllLossOptions> nll_loss(of_log_probabilities);

}  // namespace reel
