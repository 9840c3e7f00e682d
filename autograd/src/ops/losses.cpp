#include "reel/kernels/loss_formulas.h"
#include "reel/kernels/softmax.h"

#include "support.h"

namespace reel {
namespace {

// Broadcasting [N] against [N, 1] would give a plausible loss and a useless model.
void check_pair(std::string_view op, const Operand& input, const Var& target) {
  check_operands(op, {input, {"the target", target.value()}});
  check_shape(op, {"a target", target.value()}, input.value.shape());
}

void check_constant(std::string_view op, const Var& target) {
  if (target.requires_grad()) {
    fail("{}: there is no gradient for the target; pass its value() as a constant", op);
  }
}

double one_over(std::int64_t count) { return 1 / static_cast<double>(count); }

}  // namespace

Var cross_entropy(const Var& logits, const Var& target) {
  constexpr std::string_view op = "cross_entropy";
  const Operand input{"the logits", logits.value()};
  check_operands(op, {input});
  if (logits.dim() != 2 || logits.size(1) == 0) {
    fail("{}: expected logits [N, classes], got {}", op, to_string(logits.shape()));
  }
  if (is_floating(target.dtype())) {
    check_pair(op, input, target);
  } else if (target.dtype() == DType::int64) {
    check_same_device(op, input, {"the target", target.value()});
    check_shape(op, {"class indices", target.value()}, {logits.size(0)});
  } else {
    fail("{}: class indices must be int64, got {}; convert them with cast()", op,
         to_string(target.dtype()));
  }
  check_constant(op, target);

  const kernels::CrossEntropy forward{
      .losses = Tensor::empty({logits.size(0)}, logits.value().options()),
      .logits = contiguous(logits.value()),
      .target = contiguous(target.value())};
  launch(logits.device(), forward);

  const double scale = one_over(logits.size(0));
  const auto backward = [x = forward.logits, target = forward.target, scale](const Tensor& dloss,
                                                                             Gradients inputs) {
    const Tensor dx = empty_like(x);
    launch(dx.device(), kernels::CrossEntropyGradient{dx, x, target, dloss, scale});
    inputs[0].add(dx);
  };
  return record(op, kernels::sum_to(forward.losses, {}, scale), {logits}, backward);
}

Var binary_cross_entropy_with_logits(const Var& logits, const Var& target) {
  constexpr std::string_view op = "binary_cross_entropy_with_logits";
  check_pair(op, {"the logits", logits.value()}, target);
  check_constant(op, target);

  const double scale = one_over(logits.value().numel());
  const Tensor losses = kernels::map(kernels::Bce{}, logits.value(), target.value());
  const auto backward = [x = logits.value(), target = target.value(), scale](const Tensor& dloss,
                                                                             Gradients inputs) {
    inputs[0].add(kernels::map(kernels::BceGradient{.scale = scale}, dloss, x, target));
  };
  return record(op, kernels::sum_to(losses, {}, scale), {logits}, backward);
}

Var mse_loss(const Var& input, const Var& target) {
  check_pair("mse_loss", {"the input", input.value()}, target);
  const Var difference = input - target;
  return mean(difference * difference);
}

}  // namespace reel
