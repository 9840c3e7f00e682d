// Ops that are bound by memory. Bytes are the least that the op must read and write.
#include "reel/autograd/functional.h"
#include "reel/autograd/linalg.h"
#include "reel/autograd/tape.h"
#include "reel/core/layout.h"
#include "reel/kernels/tensors.h"
#include "reel/kernels/update.h"
#include "reel/kernels/update_rules.h"

#include "harness.h"

namespace reel::bench {
namespace {

using benchmark::State;
using benchmark::internal::Benchmark;

Work passes_over(const Tensor& tensor, int passes) {
  return {.bytes = 4.0 * passes * tensor.numel()};
}

// One size for the caches and one for main memory.
void image_sizes(Benchmark* benchmark) {
  benchmark->ArgName("images")->Arg(64)->Arg(2048)->UseRealTime();
}

Tensor images(const State& state) {
  return random_tensor({state.range(0), 128, 8, 8}, channels_last_order(4));
}

void forward(State& state, int passes, Var (*op)(const Var&)) {
  const Tensor x = images(state);
  measure(state, passes_over(x, passes), [&] { op(x); });
}

#define REEL_FORWARD(name, passes, expression)                       \
  BENCHMARK_CAPTURE(forward, name, passes, [](const Var& x) -> Var { \
    return expression;                                               \
  })->Apply(image_sizes)

REEL_FORWARD(copy, 2, clone(x.value()));
REEL_FORWARD(transposing_copy, 2, flatten(x));
REEL_FORWARD(relu, 2, relu(x));
REEL_FORWARD(scale, 2, x * 2);
REEL_FORWARD(sigmoid, 2, sigmoid(x));
REEL_FORWARD(softmax, 2, softmax(x, 1));
REEL_FORWARD(sum, 1, sum(x));
REEL_FORWARD(channel_sums, 1, sum(x, {0, 2, 3}));
REEL_FORWARD(max, 1, max(x));
REEL_FORWARD(norm, 1, norm(x));
REEL_FORWARD(max_pool, 1, max_pool2d(x, 2));
REEL_FORWARD(bce, 1, binary_cross_entropy_with_logits(x, x));

void batch_norm_relu_and_backward(State& state) {
  const Parameter x(images(state));
  const Parameter weight(random_tensor({128}));
  const Parameter bias(random_tensor({128}));
  const Tensor dy = images(state);
  measure(state, passes_over(dy, 8), [&] {
    Tape tape;
    tape.backward(batch_norm(x, weight, bias, {}, {.activation = Activation::relu}), dy);
    x.zero_grad();
  });
}
BENCHMARK(batch_norm_relu_and_backward)->Apply(image_sizes);

template <class Rule>
void update(State& state, Rule rule) {
  const int states = Rule::states;
  kernels::UpdateSlot slot{.weight = images(state), .gradient = images(state), .counter = 1};
  for (int i = 0; i < states; ++i) fill(slot.state[i] = images(state), 0);
  const kernels::UpdateStep step{.rate = full({1}, 1e-3, {DType::float64, device()}),
                                 .steps = zeros({2}, {DType::int64, device()}),
                                 .slots = {&slot, 1}};
  measure(state, passes_over(slot.weight, 3 + 2 * states),
          [&] { launch(device(), kernels::Update{step, rule}); });
}
BENCHMARK_CAPTURE(update, sgd, kernels::SgdRule{})->Apply(image_sizes);
BENCHMARK_CAPTURE(update, adam, kernels::AdamRule{0.9, 0.999, 1e-8})->Apply(image_sizes);

}  // namespace
}  // namespace reel::bench
