// The losses that compare element with element.
#include "losses.h"

#include "reel/kernels/check_values.h"
#include "reel/kernels/formulas.h"
#include "reel/kernels/fused.h"
#include "reel/kernels/loss_formulas.h"

namespace reel {
namespace {

using kernels::map;

void check_weight(std::string_view op, const Operand& input, const Operand& weight) {
  if (!weight.value.defined()) return;
  check_operands(op, {input, weight});
  if (broadcast_shapes(op, input.value.shape(), weight.value.shape()) != input.value.shape()) {
    fail("{}: {} of shape {} does not broadcast to {}", op, weight.name,
         to_string(weight.value.shape()), to_string(input.value.shape()));
  }
}

Tensor weighted(const Tensor& values, const Tensor& weight) {
  return weight.defined() ? map(kernels::Multiply{}, values, weight) : values;
}

// The target's gradient is right only for a loss of x - target; other losses have refused it.
template <class Loss, class LossGradient>
Var compare(std::string_view op, const Var& x, const Var& target, Reduction reduction,
            const Tensor& weight = {}) {
  const Reduced reduced =
      reduce_losses(weighted(map(Loss{}, x.value(), target.value()), weight), reduction);
  const auto backward = [x = x.value(), target = target.value(), weight, scale = reduced.scale](
                            const Tensor& dloss, Gradients inputs) {
    const Tensor dy = weighted(dloss, weight);
    if (inputs[0].needed()) inputs[0].add(map(LossGradient{.scale = scale}, dy, x, target));
    if (inputs[1].needed()) inputs[1].add(map(LossGradient{.scale = -scale}, dy, x, target));
  };
  return record(op, reduced.loss, {x, target}, backward);
}

// The same without a weight, for a loss that can be made in one pass with its gradient.
template <class Loss, class LossGradient>
Var compare(std::string_view op, const Var& x, const Var& target, Reduction reduction,
            kernels::PairLoss kind) {
  const bool with_gradient = makes_gradient_at_once(x, reduction);
  const bool is_sum_on_cpu =
      x.device().is_cpu() && reduction != Reduction::none && x.value().numel() > 0;
  if (!(with_gradient || is_sum_on_cpu) || target.requires_grad() || !is_dense(x.value()) ||
      !has_order(target.value(), memory_order(x.value()))) {
    return compare<Loss, LossGradient>(op, x, target, reduction);
  }
  const kernels::PairLossWithGradient fused{.kind = kind,
                                            .loss = Tensor::empty({}, x.value().options()),
                                            .dx = with_gradient ? empty_like(x.value()) : Tensor(),
                                            .x = x.value(),
                                            .target = target.value(),
                                            .scale = scale_of(reduction, x.value().numel()),
                                            .dloss = WholeBatch::current_share()};
  launch(x.device(), fused);
  return record(op, fused.loss, {x, target},
                [fused](const OutputGradient& dloss, Gradients inputs) {
                  if (dloss.seed != fused.dloss) {
                    kernels::map_into(fused.dx, LossGradient{.scale = fused.scale}, dloss.value,
                                      fused.x, fused.target);
                  }
                  inputs[0].add(fused.dx);
                });
}

Var squared_error(const Var& x, const Var& target, const LossOptions& options) {
  check_pair("mse_loss", {"the input", x.value()}, target);
  return compare<kernels::SquaredError, kernels::SquaredErrorGradient>(
      "mse_loss", x, target, options.reduction, kernels::PairLoss::squared_error);
}

Var absolute_error(const Var& x, const Var& target, const LossOptions& options) {
  check_pair("l1_loss", {"the input", x.value()}, target);
  return compare<kernels::AbsoluteError, kernels::AbsoluteErrorGradient>(
      "l1_loss", x, target, options.reduction, kernels::PairLoss::absolute_error);
}

Var huber(const Var& x, const Var& target, const HuberOptions& options) {
  check_pair("huber_loss", {"the input", x.value()}, target);
  if (!(options.delta > 0)) fail("huber_loss: delta must be positive, got {}", options.delta);
  const Var difference = x - target;
  const Var slope = detach(clamp(difference, -options.delta, options.delta));
  Var losses = slope * (difference - slope / 2);
  if (options.reduction == Reduction::none) return losses;
  return options.reduction == Reduction::mean ? mean(losses) : sum(losses);
}

Var bce_of_probabilities(const Var& x, const Var& target, const BceOptions& options) {
  constexpr std::string_view op = "binary_cross_entropy";
  const Operand input{"the input", x.value()};
  check_pair(op, input, target);
  check_constant(op, target);
  check_weight(op, input, {"the weight", options.weight});
  for (const Tensor& values : {x.value(), target.value()}) {
    launch(x.device(),
           kernels::CheckValues{is_dense(values) ? values : clone(values), Fault::not_probability});
  }
  return compare<kernels::ProbabilityBce, kernels::ProbabilityBceGradient>(
      op, x, target, options.reduction, options.weight);
}

Var bce_of_logits(const Var& x, const Var& target, const BceWithLogitsOptions& options) {
  constexpr std::string_view op = "binary_cross_entropy_with_logits";
  const Operand input{"the logits", x.value()};
  check_pair(op, input, target);
  check_constant(op, target);
  check_weight(op, input, {"the weight", options.weight});
  check_weight(op, input, {"pos_weight", options.pos_weight});
  if (!options.pos_weight.defined() && !options.weight.defined()) {
    return compare<kernels::Bce, kernels::BceGradient>(op, x, target, options.reduction,
                                                       kernels::PairLoss::bce);
  }
  if (!options.pos_weight.defined()) {
    return compare<kernels::Bce, kernels::BceGradient>(op, x, target, options.reduction,
                                                       options.weight);
  }

  const Tensor losses = map(kernels::TiltedBce{}, x.value(), target.value(), options.pos_weight);
  const Reduced reduced = reduce_losses(weighted(losses, options.weight), options.reduction);
  const auto backward = [x = x.value(), target = target.value(), options, scale = reduced.scale](
                            const Tensor& dloss, Gradients inputs) {
    const Tensor slope =
        map(kernels::TiltedBceSlope{.scale = scale}, x, target, options.pos_weight);
    inputs[0].add(weighted(slope, weighted(dloss, options.weight)));
  };
  return record(op, reduced.loss, {x}, backward);
}

}  // namespace

constinit const LossFunction<LossOptions> mse_loss(squared_error);
constinit const LossFunction<LossOptions> l1_loss(absolute_error);
constinit const LossFunction<HuberOptions> huber_loss(huber);
constinit const LossFunction<BceOptions> binary_cross_entropy(bce_of_probabilities);
constinit const LossFunction<BceWithLogitsOptions> binary_cross_entropy_with_logits(bce_of_logits);

}  // namespace reel
