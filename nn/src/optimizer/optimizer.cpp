#include "reel/nn/optimizer.h"

#include <fmt/format.h>

#include "reel/core/capture.h"
#include "reel/core/fail.h"
#include "reel/kernels/profile_section.h"

#include "optimizer/group.h"
#include "optimizer/parameters.h"
#include "optimizer/settings.h"

namespace reel::nn {
namespace {

std::string prefix_of(std::size_t group) {
  return group == 0 ? "" : fmt::format("group{}.", group);
}

}  // namespace

struct Optimizer::State {
  std::vector<ParameterGroup> groups;
  std::vector<Parameter> parameters;  // of all groups
  Schedule schedule;
  std::int64_t steps = 0;
  // The curve is an argument of the kernel, so a captured step holds only while this token lives.
  std::shared_ptr<const char> same_curve = std::make_shared<char>();
};

Optimizer::Optimizer(std::vector<Parameter> parameters, UpdateRule rule, double lr)
    : state_(std::make_unique<State>()) {
  expect_distinct("optimizer", parameters);
  state_->parameters = parameters;
  state_->groups.emplace_back(std::move(parameters), std::move(rule), lr);
}

Optimizer::Optimizer(Optimizer&&) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&&) noexcept = default;
Optimizer::~Optimizer() = default;

void Optimizer::set_rule_with_momentum(UpdateRule rule) {
  state_->groups[0].rule_with_momentum = std::move(rule);
}

void Optimizer::add_group(Optimizer other) {
  if (steps() > 0 || other.steps() > 0) fail("add_group: an optimizer has taken a step already");
  if (base_lr() == 0) fail("add_group: the rates follow the first group's, which must be above 0");
  std::vector<Parameter> all = parameters();
  all.insert(all.end(), other.parameters().begin(), other.parameters().end());
  expect_distinct("add_group", all);
  state_->parameters = std::move(all);
  for (ParameterGroup& group : other.state_->groups) {
    group.share = group.lr() / base_lr();
    state_->groups.push_back(std::move(group));
  }
  set_schedule(state_->schedule);
}

void Optimizer::step() {
  const ProfileSection section("optimizer");
  if (Capture* capture = Capture::current()) {
    capture->follow_count(state_->same_curve, reinterpret_cast<std::uint64_t&>(state_->steps));
  }
  for (ParameterGroup& group : state_->groups) group.step();
  ++state_->steps;
  zero_grad();
}

void Optimizer::zero_grad() {
  for (const Parameter& parameter : state_->parameters) parameter.zero_grad();
}

const std::vector<Parameter>& Optimizer::parameters() const { return state_->parameters; }

void Optimizer::set_schedule(const Schedule& schedule) {
  kernels::RateCurve curve = curve_of(schedule);
  curve.start = state_->steps;
  for (ParameterGroup& group : state_->groups) group.set_curve(curve);
  state_->same_curve = std::make_shared<char>();
  state_->schedule = schedule;
}

double Optimizer::base_lr() const { return state_->groups[0].lr(); }

void Optimizer::set_lr(double lr) {
  for (ParameterGroup& group : state_->groups) group.set_lr(group.share * lr);
}

double Optimizer::lr() const { return state_->groups[0].curve().rate(base_lr(), state_->steps); }

std::int64_t Optimizer::steps() const { return state_->steps; }

Tensors Optimizer::state_dict() const {
  Tensors state;
  for (std::size_t i = 0; i < state_->groups.size(); ++i)
    state_->groups[i].save(prefix_of(i), state);
  return state;
}

void Optimizer::load_state_dict(const Tensors& state) {
  Tensors rest = state;
  std::vector<ParameterGroup::Loaded> loaded;
  for (ParameterGroup& group : state_->groups) {
    loaded.push_back(group.check(prefix_of(loaded.size()), rest));
    if (loaded.back().steps != loaded[0].steps)
      fail("optimizer: the groups' counts of steps differ");
  }
  if (!rest.empty()) fail("optimizer: the state has an unexpected '{}'", rest.begin()->first);
  for (std::size_t i = 0; i < loaded.size(); ++i) state_->groups[i].load(loaded[i]);
  state_->steps = loaded[0].steps;
  state_->same_curve = std::make_shared<char>();
}

Settings Optimizer::settings() const {
  Settings settings = settings_of(state_->schedule);
  settings["lr"] = fmt::to_string(base_lr());
  for (std::size_t i = 0; i < state_->groups.size(); ++i) {
    const ParameterGroup& group = state_->groups[i];
    const auto add = [&](const std::string& name, const auto& value) {
      if (settings.emplace(prefix_of(i) + name, fmt::to_string(value)).second) return;
      fail("optimizer: the rule {} has a setting '{}', a name that is taken", group.rule.name,
           name);
    };
    add("optimizer", group.rule.name);
    if (i > 0) add("share_of_lr", group.share);
    for (const auto& [name, value] : group.rule.settings) add(name, value);
    for (const auto& [name, value] : group.rule.switches) add(name, value);
  }
  return settings;
}

}  // namespace reel::nn
