// Whole training steps: their bits and their memory.
#include <cmath>

#include <gtest/gtest.h>

#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/core/error.h"
#include "reel/nn/description.h"
#include "reel/nn/optimizer.h"

#include "models.h"

namespace reel::testing {
namespace {

/// A small network with every kind of layer, which learns one batch by heart.
class Training {
 public:
  explicit Training(Device device = {})
      : model_(nn::build_model({"conv(16, padding=1) batchnorm relu "
                                "residual[conv(16, padding=1) relu conv(16, 1)] maxpool(2) "
                                "flatten linear(70) relu linear(4)",
                                {3, 8, 8}},
                               {.device = device})),
        optimizer_(model_.parameters()),
        images_(noise({48, 3, 8, 8}, {.device = device})),
        labels_(cast(uniform({48}, 0, 3.99, RandomStream(1), {.device = device}), DType::int64)) {}

  Var step() {
    Tape tape;
    const Var loss = cross_entropy(model_(images_), labels_);
    tape.backward(loss);
    optimizer_.step();
    return loss.value();
  }
  const nn::Model& model() const { return model_; }

 private:
  nn::Model model_;
  nn::Adam optimizer_;
  Tensor images_, labels_;
};

TEST(Training, LearnsWithTheSameBitsAtAnyThreadCount) {
  std::vector<StateValues> states;
  for (const int threads : {1, 2, 3}) {
    const Context context({.threads = threads});
    Training training;
    EXPECT_NEAR(training.step().item(), std::log(4), 0.2);
    for (int step = 0; step < 40; ++step) training.step();
    EXPECT_LT(training.step().item(), 0.3);
    states.push_back(state_of(training.model()));
  }
  EXPECT_TRUE(states[1] == states[0]);
  EXPECT_TRUE(states[2] == states[0]);
}

TEST(Training, WarmStepTakesNoMemoryFromTheSystem) {
  Context context;
  Training training;
  training.step();
  training.step();  // the first with the optimizer's state beside the activations
  const MemoryUse warm = context.memory();
  for (int step = 0; step < 3; ++step) training.step();
  EXPECT_EQ(context.memory().system_allocations, warm.system_allocations);
  EXPECT_EQ(context.memory().live, warm.live);
}

TEST(Training, DryRunPredictsThePeakToTheByte) {
  const auto peak_on = [](Device device, ContextOptions options) {
    Context context(options);
    Training training(device);
    for (int step = 0; step < 2; ++step) training.step();
    return context.memory(device).peak;
  };
  for (const int threads : {1, 3}) {
    const std::int64_t predicted = peak_on(Device().dry_run(), {.threads = threads});
    EXPECT_EQ(peak_on({}, {.threads = threads, .memory_limit = predicted}), predicted);
    EXPECT_THROW(peak_on({}, {.threads = threads, .memory_limit = predicted - 1}), OutOfMemory);
  }
}

}  // namespace
}  // namespace reel::testing
