#include "reel/nn/optimizer.h"

#include <algorithm>
#include <span>

#include "reel/core/capture.h"
#include "reel/core/fail.h"
#include "reel/kernels/profile_section.h"
#include "reel/kernels/tensors.h"
#include "reel/kernels/update.h"

#include "optimizer/parameters.h"
#include "optimizer/settings.h"

namespace reel::nn {
namespace {

using Tensors = std::map<std::string, Tensor>;
using Moments = std::array<Tensor, 2>;

// The places in State::counts. The parameters' own counts of updates come last.
constexpr std::int64_t steps_place = 0;
constexpr std::int64_t schedule_start_place = 1;
constexpr std::int64_t first_parameter_place = 2;

// PyTorch's, in the order of the rule's states.
std::vector<std::string_view> moment_names(const kernels::UpdateRule& rule) {
  if (std::holds_alternative<kernels::MomentumRule>(rule)) return {"momentum_buffer"};
  if (std::holds_alternative<kernels::AdamRule>(rule)) return {"exp_avg", "exp_avg_sq"};
  if (std::holds_alternative<kernels::RmspropRule>(rule)) return {"square_avg", "momentum_buffer"};
  return {};
}

// Makes a moment that is missing or no longer fits, and brings one along whose weight has moved.
void fit_to(const Tensor& weight, Tensor& moment) {
  if (moment.defined() && moment.shape() == weight.shape() &&
      moment.strides() == weight.strides() && moment.dtype() == weight.dtype()) {
    moment = moment.to(weight.device());
    return;
  }
  moment = zeros({weight.numel()}, weight.options()).as_strided(weight.shape(), weight.strides());
}

// Removes an entry from a state, and returns it.
Tensor take(Tensors& state, const std::string& name, const Shape& shape) {
  const auto entry = state.extract(name);
  if (entry.empty() || !entry.mapped().defined()) fail("optimizer: the state lacks '{}'", name);
  if (entry.mapped().shape() != shape) {
    fail("optimizer: expected '{}' of shape {}, but the state has {}", name, to_string(shape),
         to_string(entry.mapped().shape()));
  }
  return entry.mapped();
}

}  // namespace

struct Optimizer::State {
  template <class Options>
  State(std::vector<Parameter> all, const Options& options)
      : parameters(std::move(all)),
        moments(parameters.size()),
        own_rule(rule_of(options)),
        base_lr(checked_setting("lr", options.lr)) {
    expect_distinct("optimizer", parameters);
  }

  // Plain SGD keeps a velocity only if the schedule gives it a momentum.
  kernels::UpdateRule rule() const {
    const auto* plain = std::get_if<kernels::SgdRule>(&own_rule);
    if (plain == nullptr || !curve.cycle.sets_momentum) return own_rule;
    return kernels::MomentumRule{.weight_decay = plain->weight_decay};
  }

  // Has `rate` and `counts` on the parameters' device, and returns that.
  Device settle() {
    const Device device = common_options("optimizer", parameters).device;
    if (counts.defined()) {
      rate = rate.to(device);
      counts = counts.to(device);
    } else {
      rate = full({}, base_lr, {DType::float64, device});
      counts = zeros({first_parameter_place + std::ssize(parameters)}, {DType::int64, device});
    }
    return device;
  }

  std::vector<Parameter> parameters;
  std::vector<Moments> moments;
  kernels::UpdateRule own_rule;
  Schedule schedule;
  kernels::RateCurve curve;

  // The kernel reads the tensors; the host keeps copies, so that it never has to ask.
  Tensor rate, counts;
  double base_lr;
  std::int64_t steps = 0;
  // The curve is an argument of the kernel, so a captured step holds only while this token lives.
  std::shared_ptr<const char> same_curve = std::make_shared<char>();
};

Optimizer::Optimizer(std::unique_ptr<State> state) : state_(std::move(state)) {}
Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

void Optimizer::step() {
  const ProfileSection section("optimizer");
  State& state = *state_;
  if (Capture* capture = Capture::current()) {
    capture->follow_count(state.same_curve, reinterpret_cast<std::uint64_t&>(state.steps));
  }
  const Device device = state.settle();
  const kernels::UpdateRule rule = state.rule();
  const int states = std::visit([](auto chosen) { return decltype(chosen)::states; }, rule);

  std::vector<kernels::UpdateSlot> slots;
  slots.reserve(state.parameters.size());
  for (std::int64_t i = 0; i < std::ssize(state.parameters); ++i) {
    const Parameter& parameter = state.parameters[i];
    if (!parameter.has_grad()) continue;
    const Tensor& weight = parameter.edit();
    for (Tensor& moment : std::span(state.moments[i]).first(states)) fit_to(weight, moment);
    slots.push_back({weight, parameter.grad(), state.moments[i], first_parameter_place + i});
  }
  launch(device, kernels::Update{rule, state.rate, state.curve, state.counts, slots});
  ++state.steps;
  zero_grad();
}

void Optimizer::zero_grad() {
  for (const Parameter& parameter : state_->parameters) parameter.zero_grad();
}

const std::vector<Parameter>& Optimizer::parameters() const { return state_->parameters; }

void Optimizer::set_schedule(const Schedule& schedule) {
  State& state = *state_;
  state.curve = curve_of(schedule);
  state.curve.start = state.steps;
  state.same_curve = std::make_shared<char>();
  state.schedule = schedule;
  if (state.steps > 0) fill(state.counts.select(0, schedule_start_place), double(state.steps));
}

double Optimizer::base_lr() const { return state_->base_lr; }

void Optimizer::set_lr(double lr) {
  state_->base_lr = checked_setting("lr", lr);
  if (state_->rate.defined()) fill(state_->rate, lr);
}

double Optimizer::lr() const { return state_->curve.rate(state_->base_lr, state_->steps); }

std::int64_t Optimizer::steps() const { return state_->steps; }

Tensors Optimizer::state_dict() const {
  State& state = *state_;
  state.settle();
  Tensors tensors{{"lr", state.rate}, {"counts", state.counts}};
  const std::vector<std::string_view> names = moment_names(state.rule());
  for (std::size_t i = 0; i < state.parameters.size(); ++i) {
    for (std::size_t k = 0; k < names.size() && state.moments[i][k].defined(); ++k) {
      tensors[fmt::format("{}.{}", i, names[k])] = state.moments[i][k];
    }
  }
  return tensors;
}

void Optimizer::load_state_dict(const Tensors& state) {
  State& own = *state_;
  const Device device = own.settle();
  Tensors rest = state;
  const double lr = checked_setting("lr", take(rest, "lr", {}).item<double>());
  const Tensor counts = take(rest, "counts", own.counts.shape());
  const auto numbers = counts.to_vector<std::int64_t>();
  if (std::ranges::min(numbers) < 0 || std::ranges::max(numbers) > numbers[steps_place]) {
    fail("optimizer: the state's counts are not all from 0 to its {} steps", numbers[steps_place]);
  }

  const std::vector<std::string_view> names = moment_names(own.rule());
  std::vector<Moments> sources(own.parameters.size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (numbers[first_parameter_place + i] == 0) continue;  // never updated, so without moments
    for (std::size_t k = 0; k < names.size(); ++k) {
      const Shape& shape = own.parameters[i].value().shape();
      sources[i][k] = take(rest, fmt::format("{}.{}", i, names[k]), shape);
    }
  }
  if (!rest.empty()) fail("optimizer: the state has an unexpected '{}'", rest.begin()->first);

  const auto load = [&](const Tensor& to, const Tensor& from) {
    if (from.raw_data() != to.raw_data()) copy(to, from.to(device));
  };
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i][0].defined()) own.moments[i] = {};
    for (std::size_t k = 0; k < names.size() && sources[i][k].defined(); ++k) {
      fit_to(own.parameters[i].value(), own.moments[i][k]);
      load(own.moments[i][k], sources[i][k]);
    }
  }
  load(own.counts, counts);
  set_lr(lr);
  own.steps = numbers[steps_place];
  own.curve.start = numbers[schedule_start_place];
  own.same_curve = std::make_shared<char>();
}

Settings Optimizer::settings() const {
  Settings settings = settings_of(state_->own_rule);
  settings.merge(settings_of(state_->schedule));
  settings["lr"] = fmt::format("{}", state_->base_lr);
  return settings;
}

Sgd::Sgd(std::vector<Parameter> parameters, SgdOptions options)
    : Optimizer(std::make_unique<State>(std::move(parameters), options)) {}

Adam::Adam(std::vector<Parameter> parameters, AdamOptions options)
    : Optimizer(std::make_unique<State>(std::move(parameters), options)) {}

AdamW::AdamW(std::vector<Parameter> parameters, AdamWOptions options)
    : Optimizer(std::make_unique<State>(std::move(parameters), options)) {}

Rmsprop::Rmsprop(std::vector<Parameter> parameters, RmspropOptions options)
    : Optimizer(std::make_unique<State>(std::move(parameters), options)) {}

}  // namespace reel::nn
