#include "reel/nn/schedule.h"

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/nn/optimizer.h"
#include "reel/nn/plateau.h"

#include "models.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using nn::Optimizer;

/// Takes steps down w * w, and returns their rates.
std::vector<double> descend(const Parameter& w, Optimizer& optimizer, int steps) {
  std::vector<double> rates;
  for (int step = 0; step < steps; ++step) {
    rates.push_back(optimizer.lr());
    Tape tape;
    tape.backward(sum(w * w));
    optimizer.step();
  }
  return rates;
}

// The numbers are PyTorch's, for ten steps from w = 1 at a base rate of 0.1.
template <class Kind>
void expect_as_pytorch(const nn::Schedule& schedule, const std::vector<double>& rates, double end) {
  const Parameter w(ones({1}, {DType::float64}));
  Kind optimizer({w}, {.lr = 0.1});
  optimizer.set_schedule(schedule);
  EXPECT_THAT(descend(w, optimizer, 10), are(rates, 1e-13));
  EXPECT_NEAR(w.value().item<double>(), end, 1e-13);
}

TEST(Schedule, StepAndCosineMatchPyTorch) {
  expect_as_pytorch<nn::Sgd>(nn::StepLr{3, 0.5},
                             {0.1, 0.1, 0.1, 0.05, 0.05, 0.05, 0.025, 0.025, 0.025, 0.0125},
                             0.3120131664);
  expect_as_pytorch<nn::Sgd>(
      nn::CosineLr{10, 0.01},
      {0.1, 0.09779754323328, 0.09140576474687, 0.08145033635316, 0.06890576474687, 0.055,
       0.04109423525313, 0.02854966364684, 0.01859423525313, 0.01220245676672},
      0.274591117225779);
}

TEST(Schedule, OneCycleMatchesPyTorchInRateAndMomentum) {
  const std::vector<double> rates = {0.004,
                                     0.052,
                                     0.1,
                                     0.09504846320135,
                                     0.08117456539498,
                                     0.06112620219363,
                                     0.03887419780637,
                                     0.01882583460502,
                                     0.004951936798653,
                                     4e-07};
  expect_as_pytorch<nn::Sgd>(nn::OneCycleLr{10}, rates, -0.6319791648712914);
  expect_as_pytorch<nn::Adam>(nn::OneCycleLr{10}, rates, 0.6026336114723777);
  expect_as_pytorch<nn::Rmsprop>(nn::OneCycleLr{10}, rates, -0.5228341407716998);
  expect_as_pytorch<nn::Sgd>(
      nn::OneCycleLr{10, 0.45, 10, 5, false},
      {0.01, 0.02694295891636, 0.06501344202803, 0.09554359905561, 0.09801515570711,
       0.08308817596332, 0.05797342707539, 0.03064466436291, 0.009778576891272, 0.002},
      0.35447266933752625);
}

TEST(Schedule, PlateauMatchesPyTorch) {
  const auto rates_after = [](bool maximize, const std::vector<double>& scores) {
    nn::Sgd optimizer({}, {.lr = 0.1});
    nn::ReduceLrOnPlateau plateau(
        optimizer,
        {.maximize = maximize, .factor = 0.5, .patience = 1, .cooldown = 1, .min_lr = 0.01});
    std::vector<double> rates;
    for (const double score : scores) {
      plateau.step(score);
      rates.push_back(optimizer.lr());
    }
    return rates;
  };
  const auto expected = are(
      {0.1, 0.1, 0.1, 0.05, 0.05, 0.05, 0.025, 0.025, 0.025, 0.025, 0.0125, 0.0125, 0.0125, 0.01});
  EXPECT_THAT(rates_after(false, {5, 4, 4, 3.9999, 4, 4, 4, 4, 3, 3, 3, 3, 3, 3}), expected);
  EXPECT_THAT(rates_after(true, {1, 2, 2, 2.0001, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3}), expected);
}

TEST(Schedule, StartsWhenItIsSetAndFollowsANewBaseRate) {
  const Parameter w(floats({1}));
  nn::Sgd optimizer({w}, {.lr = 0.25});
  descend(w, optimizer, 2);
  optimizer.set_schedule(nn::LinearLr{2});
  optimizer.set_lr(1);
  EXPECT_THAT(descend(w, optimizer, 1), are({1}));
  EXPECT_EQ(w.value().item(), -0.25);
  EXPECT_EQ(optimizer.lr(), 0.5);
}

TEST(Optimizer, GoesOnFromASavedState) {
  const Parameter unused(floats({1}));
  const Parameter w(noise({2, 3}).transpose(0, 1));
  nn::Adam first({unused, w});
  descend(w, first, 2);
  first.set_schedule(nn::CosineLr{9});
  first.set_lr(0.1);
  descend(w, first, 3);

  const Parameter twin(contiguous(w.value()));
  nn::Adam second({unused, twin});
  second.set_schedule(nn::CosineLr{9});
  second.load_state_dict(first.state_dict());
  first.load_state_dict(first.state_dict());
  EXPECT_EQ(descend(twin, second, 3), descend(w, first, 3));
  EXPECT_EQ(values_of(twin.value()), values_of(w.value()));
  EXPECT_EQ(second.steps(), 8);

  const auto load_into = [&](Optimizer other) { other.load_state_dict(first.state_dict()); };
  EXPECT_THAT([&] { load_into(nn::Sgd({unused, w})); }, fails_with("unexpected '1.exp_avg'"));
  EXPECT_THAT([&] { load_into(nn::Rmsprop({unused, w})); }, fails_with("lacks '1.square_avg'"));
  EXPECT_THAT([&] { load_into(nn::Adam({w, unused})); }, fails_with("1.exp_avg", "[3, 2]"));
}

}  // namespace
}  // namespace reel::testing
