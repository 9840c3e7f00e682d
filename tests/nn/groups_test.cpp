#include <gmock/gmock.h>

#include "reel/autograd/ops.h"
#include "reel/extend.h"
#include "reel/nn/optimizer.h"

#include "support/errors.h"

namespace reel::testing {
namespace {

Parameter three_weights() { return Parameter(Tensor::from(std::vector<double>{1, -2, 3})); }

void descend_on_squares(nn::Optimizer& optimizer, int steps) {
  for (int step = 0; step < steps; ++step) {
    Tape tape;
    Var loss = zeros({}, {DType::float64});
    for (const Parameter& each : optimizer.parameters()) loss = loss + sum(square(each));
    tape.backward(loss);
    optimizer.step();
  }
}

nn::Optimizer adam_and_sgd(const Parameter& first, const Parameter& second) {
  nn::Optimizer optimizer = nn::AdamW({first}, {.lr = 0.125});
  optimizer.add_group(nn::Sgd({second}, {.lr = 0.0625, .momentum = 0.5}));
  optimizer.set_schedule(nn::CosineLr{.total_steps = 6, .min_lr = 0.03125});
  return optimizer;
}

TEST(ParameterGroups, StepAsSeparateOptimizersWithRatesInProportion) {
  const std::array weights{three_weights(), three_weights(), three_weights(), three_weights()};
  nn::Optimizer joint = adam_and_sgd(weights[0], weights[1]);
  nn::AdamW adam({weights[2]}, {.lr = 0.125});
  adam.set_schedule(nn::CosineLr{.total_steps = 6, .min_lr = 0.03125});
  nn::Sgd sgd({weights[3]}, {.lr = 0.0625, .momentum = 0.5});
  sgd.set_schedule(nn::CosineLr{.total_steps = 6, .min_lr = 0.015625});
  for (nn::Optimizer* each : std::array<nn::Optimizer*, 3>{&joint, &adam, &sgd}) {
    descend_on_squares(*each, 3);
    each->set_lr(each->base_lr() / 2);
    descend_on_squares(*each, 3);
  }
  EXPECT_EQ(weights[0].value().to_vector<double>(), weights[2].value().to_vector<double>());
  EXPECT_EQ(weights[1].value().to_vector<double>(), weights[3].value().to_vector<double>());
  EXPECT_EQ(joint.settings().at("group1.optimizer"), "sgd");
}

TEST(ParameterGroups, ResumeFromTheirState) {
  const std::array weights{three_weights(), three_weights()};
  nn::Optimizer whole = adam_and_sgd(weights[0], weights[1]);
  descend_on_squares(whole, 3);
  const std::array copies{Parameter(clone(weights[0].value())),
                          Parameter(clone(weights[1].value()))};
  nn::Optimizer resumed = adam_and_sgd(copies[0], copies[1]);
  auto state = whole.state_dict();
  resumed.load_state_dict(state);
  descend_on_squares(whole, 3);
  descend_on_squares(resumed, 3);
  EXPECT_EQ(copies[1].value().to_vector<double>(), weights[1].value().to_vector<double>());

  state.erase("group1.0.momentum_buffer");
  EXPECT_THAT([&] { resumed.load_state_dict(state); },
              fails_with("lacks 'group1.0.momentum_buffer'"));
}

TEST(ParameterGroups, RefuseAParameterTwiceAndALateGroup) {
  const Parameter shared = three_weights();
  nn::Sgd optimizer({shared});
  EXPECT_THAT([&] { optimizer.add_group(nn::Adam({shared})); }, fails_with("add_group"));
  descend_on_squares(optimizer, 1);
  EXPECT_THAT([&] { optimizer.add_group(nn::Adam({three_weights()})); },
              fails_with("taken a step"));
}

// Its three states are the last three gradients, and it steps by the oldest, over the step's
// number.
struct DelayedRule {
  static constexpr int states = 3;
  template <class T>
  auto at(double rate, std::int64_t step) const {
    return [rate = T(rate / double(step))](T& weight, T gradient, T* state) {
      weight -= rate * state[2];
      state[2] = state[1];
      state[1] = state[0];
      state[0] = gradient;
    };
  }
};

TEST(UpdateRule, OfAUserKeepsItsStatesAndSettings) {
  const Parameter weights = three_weights();
  nn::Optimizer optimizer({weights}, nn::UpdateRule("delayed", DelayedRule{}, {{"delay", 3}}), 1);
  descend_on_squares(optimizer, 4);
  EXPECT_THAT(weights.value().to_vector<double>(), ::testing::ElementsAre(0.5, -1, 1.5));
  EXPECT_TRUE(optimizer.state_dict().contains("0.state2"));
  EXPECT_EQ(optimizer.settings().at("delay"), "3");
}

}  // namespace
}  // namespace reel::testing
