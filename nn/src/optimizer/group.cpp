#include "optimizer/group.h"

#include <algorithm>
#include <span>

#include "reel/autograd/gradient_factors.h"
#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"

#include "optimizer/parameters.h"
#include "optimizer/settings.h"

namespace reel::nn {
namespace {

// The places in the counts. The parameters' own counts of updates come last.
constexpr std::int64_t steps_place = 0;
constexpr std::int64_t schedule_start_place = 1;
constexpr std::int64_t first_parameter_place = 2;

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

ParameterGroup::ParameterGroup(std::vector<Parameter> parameters, UpdateRule rule, double lr)
    : parameters(std::move(parameters)),
      rule(std::move(rule)),
      lr_(checked_setting("lr", lr)),
      moments_(this->parameters.size()) {}

const UpdateRule& ParameterGroup::current_rule() const {
  return rule_with_momentum && curve_.cycle.sets_momentum ? *rule_with_momentum : rule;
}

// Has the rate and the counts on the parameters' device, and returns that.
Device ParameterGroup::settle() {
  const Device device = common_options("optimizer", parameters).device;
  if (counts_.defined()) {
    rate_ = rate_.to(device);
    counts_ = counts_.to(device);
  } else {
    rate_ = full({}, lr_, {DType::float64, device});
    counts_ = zeros({first_parameter_place + std::ssize(parameters)}, {DType::int64, device});
  }
  return device;
}

void ParameterGroup::step() {
  const Device device = settle();
  const UpdateRule& update = current_rule();
  std::vector<kernels::UpdateSlot> slots;
  slots.reserve(parameters.size());
  for (std::int64_t i = 0; i < std::ssize(parameters); ++i) {
    if (!parameters[i].has_grad()) continue;
    const Tensor& weight = parameters[i].edit();
    for (Tensor& moment : std::span(moments_[i]).first(update.states.size()))
      fit_to(weight, moment);
    const auto [left, right] = gradient_factors(parameters[i]);
    const Tensor gradient = left.defined() ? Tensor() : parameters[i].grad();
    slots.push_back({weight, gradient, moments_[i], first_parameter_place + i, left, right});
  }
  update.launch(device, {rate_, curve_, counts_, slots});
}

void ParameterGroup::set_lr(double lr) {
  lr_ = checked_setting("lr", lr);
  if (rate_.defined()) fill(rate_, lr);
}

void ParameterGroup::set_curve(const kernels::RateCurve& curve) {
  curve_ = curve;
  curve_.min_rate *= share;
  if (curve.start > 0) fill(counts_.select(0, schedule_start_place), double(curve.start));
}

void ParameterGroup::save(const std::string& prefix, Tensors& state) {
  settle();
  state[prefix + "lr"] = rate_;
  state[prefix + "counts"] = counts_;
  const std::vector<std::string>& names = current_rule().states;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    for (std::size_t k = 0; k < names.size() && moments_[i][k].defined(); ++k) {
      state[fmt::format("{}{}.{}", prefix, i, names[k])] = moments_[i][k];
    }
  }
}

ParameterGroup::Loaded ParameterGroup::check(const std::string& prefix, Tensors& state) {
  settle();
  const double lr = checked_setting("lr", take(state, prefix + "lr", {}).item<double>());
  const Tensor counts = take(state, prefix + "counts", counts_.shape());
  const auto numbers = counts.to_vector<std::int64_t>();
  if (std::ranges::min(numbers) < 0 || std::ranges::max(numbers) > numbers[steps_place]) {
    fail("optimizer: the state's counts are not all from 0 to its {} steps", numbers[steps_place]);
  }
  const std::vector<std::string>& names = current_rule().states;
  std::vector<Moments> moments(parameters.size());
  for (std::size_t i = 0; i < moments.size(); ++i) {
    if (numbers[first_parameter_place + i] == 0) continue;  // never updated, so without moments
    for (std::size_t k = 0; k < names.size(); ++k) {
      const Shape& shape = parameters[i].value().shape();
      moments[i][k] = take(state, fmt::format("{}{}.{}", prefix, i, names[k]), shape);
    }
  }
  return {lr, counts, numbers[steps_place], numbers[schedule_start_place], std::move(moments)};
}

void ParameterGroup::load(const Loaded& loaded) {
  const auto overwrite = [](const Tensor& to, const Tensor& from) {
    if (from.raw_data() != to.raw_data()) copy(to, from.to(to.device()));
  };
  for (std::size_t i = 0; i < moments_.size(); ++i) {
    const Moments& sources = loaded.moments[i];
    if (!sources[0].defined()) moments_[i] = {};
    for (std::size_t k = 0; k < sources.size() && sources[k].defined(); ++k) {
      fit_to(parameters[i].value(), moments_[i][k]);
      overwrite(moments_[i][k], sources[k]);
    }
  }
  overwrite(counts_, loaded.counts);
  set_lr(loaded.lr);
  curve_.start = loaded.schedule_start;
}

}  // namespace reel::nn
