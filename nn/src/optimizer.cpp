#include "reel/nn/optimizer.h"

#include <cmath>
#include <limits>
#include <set>

#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/kernels/tensors.h"
#include "reel/kernels/update.h"

namespace reel::nn {
namespace {

double checked(std::string_view name, double value,
               double below = std::numeric_limits<double>::infinity()) {
  if (value >= 0 && value < below) return value;
  if (std::isinf(below)) fail("optimizer: {} must be finite and not negative, got {}", name, value);
  fail("optimizer: {} must be at least 0 and below {}, got {}", name, below, value);
}

kernels::UpdateRule sgd_rule(SgdOptions options) {
  const double decay = checked("weight_decay", options.weight_decay);
  if (checked("momentum", options.momentum) > 0) {
    return kernels::MomentumRule{options.momentum, decay, options.nesterov};
  }
  if (options.nesterov) fail("optimizer: nesterov needs a momentum above 0");
  return kernels::SgdRule{decay};
}

kernels::AdamRule adam_rule(std::array<double, 2> betas, double eps, double decay,
                            double decoupled_decay) {
  return {.beta1 = checked("beta1", betas[0], 1),
          .beta2 = checked("beta2", betas[1], 1),
          .epsilon = checked("eps", eps),
          .weight_decay = checked("weight_decay", decay),
          .decoupled_decay = checked("weight_decay", decoupled_decay)};
}

kernels::RmspropRule rmsprop_rule(RmspropOptions options) {
  return {.alpha = checked("alpha", options.alpha, 1),
          .epsilon = checked("eps", options.eps),
          .momentum = checked("momentum", options.momentum),
          .weight_decay = checked("weight_decay", options.weight_decay)};
}

}  // namespace

struct Optimizer::State {
  State(std::vector<Parameter> all, kernels::UpdateRule rule, double lr)
      : parameters(std::move(all)), moments(parameters.size()), rule(rule), lr(checked("lr", lr)) {
    std::set<const Tensor*> seen;
    for (const Parameter& parameter : parameters) {
      if (!seen.insert(&parameter.value()).second) fail("optimizer: a parameter is listed twice");
    }
  }

  // Makes the parameter's state if it has none, and brings it along if the parameter has moved.
  kernels::UpdateSlot slot(std::size_t index) {
    const Tensor& weight = parameters[index].edit();
    const int count = std::visit([](auto chosen) { return decltype(chosen)::states; }, rule);
    for (Tensor& moment : std::span(moments[index]).first(count)) {
      if (moment.defined() && moment.shape() == weight.shape() &&
          moment.strides() == weight.strides() && moment.dtype() == weight.dtype()) {
        moment = moment.to(weight.device());
      } else {
        moment = Tensor::empty({weight.numel()}, weight.options())
                     .as_strided(weight.shape(), weight.strides());
        fill(moment, 0);
      }
    }
    return {weight, parameters[index].grad(), moments[index], static_cast<std::int64_t>(index) + 1};
  }

  std::vector<Parameter> parameters;
  std::vector<std::array<Tensor, 2>> moments;
  kernels::UpdateRule rule;
  double lr;
  Schedule schedule;
  std::int64_t steps = 0;
  Tensor device_steps;  // `steps`, then the number of updates of each parameter
};

Optimizer::Optimizer(std::unique_ptr<State> state) : state_(std::move(state)) {}
Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

void Optimizer::step() {
  State& state = *state_;
  const TensorOptions where =
      state.parameters.empty() ? TensorOptions{} : state.parameters[0].value().options();

  std::vector<kernels::UpdateSlot> slots;
  slots.reserve(state.parameters.size());
  for (std::size_t i = 0; i < state.parameters.size(); ++i) {
    const Tensor& weight = state.parameters[i].value();
    if (weight.device() != where.device || weight.dtype() != where.dtype) {
      fail(
          "optimizer: parameter 0 is {} on {}, parameter {} is {} on {}; give each kind an "
          "optimizer of its own",
          to_string(where.dtype), to_string(where.device), i, to_string(weight.dtype()),
          to_string(weight.device()));
    }
    if (state.parameters[i].has_grad()) slots.push_back(state.slot(i));
  }
  state.device_steps = state.device_steps.defined() ? state.device_steps.to(where.device)
                                                    : zeros({std::ssize(state.parameters) + 1},
                                                            {DType::int64, where.device});

  launch(where.device, kernels::Update{.rule = state.rule,
                                       .rate = state.lr,
                                       .schedule = state.schedule,
                                       .steps = state.device_steps,
                                       .slots = slots});
  ++state.steps;
  zero_grad();
}

void Optimizer::zero_grad() {
  for (const Parameter& parameter : state_->parameters) parameter.zero_grad();
}

void Optimizer::set_schedule(Schedule schedule) {
  const bool decays = schedule.decay != Schedule::Decay::constant;
  if (schedule.warmup_steps < 0 ||
      (decays && schedule.steps < std::max<std::int64_t>(schedule.warmup_steps, 1))) {
    fail("schedule: a warm-up of {} steps does not fit a schedule of {}", schedule.warmup_steps,
         schedule.steps);
  }
  state_->schedule = schedule;
}

double Optimizer::lr() const { return state_->lr * state_->schedule.factor(state_->steps); }

std::int64_t Optimizer::steps() const { return state_->steps; }

Sgd::Sgd(std::vector<Parameter> parameters, SgdOptions options)
    : Optimizer(std::make_unique<State>(std::move(parameters), sgd_rule(options), options.lr)) {}

Adam::Adam(std::vector<Parameter> parameters, AdamOptions options)
    : Optimizer(std::make_unique<State>(
          std::move(parameters), adam_rule(options.betas, options.eps, options.weight_decay, 0),
          options.lr)) {}

AdamW::AdamW(std::vector<Parameter> parameters, AdamWOptions options)
    : Optimizer(std::make_unique<State>(
          std::move(parameters), adam_rule(options.betas, options.eps, 0, options.weight_decay),
          options.lr)) {}

Rmsprop::Rmsprop(std::vector<Parameter> parameters, RmspropOptions options)
    : Optimizer(std::make_unique<State>(std::move(parameters), rmsprop_rule(options), options.lr)) {
}

}  // namespace reel::nn
