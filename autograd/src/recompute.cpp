#include "reel/autograd/recompute.h"

#include "reel/autograd/backward_listener.h"
#include "reel/core/fail.h"

#include "node.h"

namespace reel {
namespace {

using detail::Access;

// The same values, at the start of `tape`.
Vars leaves_on(const Tape& tape, const std::vector<Tensor>& values,
               const std::vector<bool>& need_gradients) {
  Vars leaves(values.begin(), values.end());
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (!need_gradients[i]) continue;
    Access::attach(
        leaves[i],
        std::make_shared<detail::Node>(detail::Node{
            .shape = values[i].shape(), .options = values[i].options(), .tape = Access::id(tape)}));
  }
  return leaves;
}

// The parameters are inputs of the op, so the outer pass tells of them.
struct Unheard final : BackwardListener {
  void begin(std::span<const ParameterId>) override {}
  void complete(ParameterId) override {}
};

}  // namespace

Var recompute(const std::function<Var(const Vars&)>& block, const Vars& inputs,
              const std::function<Var(const Vars&)>& again) {
  if (!Access::is_recording()) return block(inputs);
  std::vector<Tensor> values;
  std::vector<bool> need_gradients;
  for (const Var& input : inputs) {
    values.push_back(input.value());
    need_gradients.push_back(input.requires_grad());
  }

  // A tape that is thrown away shows which parameters the block uses.
  Vars all = inputs;
  Tensor output;
  {
    Tape scratch;
    const Var result = block(leaves_on(scratch, values, need_gradients));
    if (!result.requires_grad() || Access::node(result)->is_parameter()) {
      if (result.defined()) return result;
      fail("recompute: the block's output is undefined");
    }
    output = result.value();
    for (const Parameter& parameter : Access::parameters_on(scratch)) all.emplace_back(parameter);
  }

  const auto backward = [=, block = again ? again : block](const Tensor& dy,
                                                           std::span<const Gradient> gradients) {
    Tape tape;
    const Vars leaves = leaves_on(tape, values, need_gradients);
    Unheard listener;
    Access::backward(tape, block(leaves), dy, &listener);
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      const auto& node = Access::node(leaves[i]);
      if (node && node->written) gradients[i].add(node->grad);
    }
  };
  return record("recompute", output, all, backward);
}

}  // namespace reel
