// Ops that are bound by memory. Bytes are the least that the op must read and write, and FLOP are
// counted only where an element takes a plain number of them.
#include <fmt/format.h>

#include "reel/autograd/functional.h"
#include "reel/autograd/linalg.h"
#include "reel/autograd/tape.h"
#include "reel/core/layout.h"
#include "reel/kernels/tensors.h"
#include "reel/kernels/update.h"
#include "reel/kernels/update_rules.h"

#include "suite/suite.h"

namespace reel::bench {
namespace {

Work passes_over(const Tensor& tensor, int passes, int flops = 0) {
  return {1.0 * flops * tensor.numel(), 4.0 * passes * tensor.numel()};
}

// One size for the caches and one for main memory.
void register_on_images(std::string_view name,
                        const std::function<void(Bench&, const Tensor&)>& run) {
  for (const std::int64_t images : {64, 2048}) {
    register_benchmark(fmt::format("{}/images:{}", name, images), [=](Bench& bench) {
      run(bench, bench.random({images, 128, 8, 8}, channels_last_order(4)));
    });
  }
}

void register_forward(std::string_view name, int passes, int flops, Var (*op)(const Var&)) {
  register_on_images(fmt::format("forward/{}", name), [=](Bench& bench, const Tensor& x) {
    bench.measure(passes_over(x, passes, flops), [&] { op(x); });
  });
}

void batch_norm_relu_and_backward(Bench& bench, const Tensor& dy) {
  const Parameter x(clone(dy));
  const Parameter weight(bench.random({128}));
  const Parameter bias(bench.random({128}));
  bench.measure(passes_over(dy, 8), [&] {
    Tape tape;
    tape.backward(batch_norm(x, weight, bias, {}, {.activation = Activation::relu}), dy);
    x.zero_grad();
  });
}

template <class Rule>
void register_update(std::string_view name, Rule rule, int flops) {
  register_on_images(fmt::format("update/{}", name), [=](Bench& bench, const Tensor& x) {
    const Device device = bench.device();
    const int states = Rule::states;
    kernels::UpdateSlot slot{.weight = x, .gradient = clone(x), .counter = 1};
    for (int i = 0; i < states; ++i) fill(slot.state[i] = clone(x), 0);
    const kernels::UpdateStep step{.rate = full({1}, 1e-3, {DType::float64, device}),
                                   .steps = zeros({2}, {DType::int64, device}),
                                   .slots = {&slot, 1}};
    bench.measure(passes_over(x, 3 + 2 * states, flops),
                  [&] { launch(device, kernels::Update{step, rule}); });
  });
}

}  // namespace

void register_streams() {
  register_forward("copy", 2, 0, [](const Var& x) -> Var { return clone(x.value()); });
  register_forward("transposing_copy", 2, 0, [](const Var& x) { return flatten(x); });
  register_forward("relu", 2, 1, relu);
  register_forward("scale", 2, 1, [](const Var& x) { return x * 2; });
  register_forward("sigmoid", 2, 0, sigmoid);
  register_forward("softmax", 2, 0, [](const Var& x) { return softmax(x, 1); });
  register_forward("sum", 1, 1, [](const Var& x) { return sum(x); });
  register_forward("channel_sums", 1, 1, [](const Var& x) { return sum(x, {0, 2, 3}); });
  register_forward("max", 1, 1, [](const Var& x) { return max(x); });
  register_forward("norm", 1, 2, [](const Var& x) { return norm(x); });
  register_forward("max_pool", 1, 1, [](const Var& x) { return max_pool2d(x, 2); });
  register_forward("bce", 1, 0,
                   [](const Var& x) { return binary_cross_entropy_with_logits(x, x); });
  register_on_images("batch_norm_relu_and_backward", batch_norm_relu_and_backward);
  register_update("sgd", kernels::SgdRule{}, 2);
  register_update("adam", kernels::AdamRule{0.9, 0.999, 1e-8}, 12);
}

}  // namespace reel::bench
