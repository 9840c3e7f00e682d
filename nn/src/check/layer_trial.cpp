#include "check/layer_trial.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/poison.h"
#include "reel/kernels/scrambled_tasks.h"
#include "reel/kernels/tensors.h"

namespace reel::checks {
namespace {

Shape sample_of(Shape batch) {
  batch.erase(0);
  return batch;
}

std::vector<double> rounded_to_float(const Tensor& tensor) {
  return cast(tensor, DType::float32).to_vector<double>();
}

std::vector<double> perturbed(const Tensor& weight, RandomStream stream) {
  std::vector<double> values = weight.to_vector<double>();
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  const double reach = squares > 0 ? 0.5 * std::sqrt(squares / double(values.size())) : 0.2;
  RandomSequence random(stream);
  for (double& value : values) value = float(value + reach * (2 * random.uniform() - 1));
  return values;
}

// A model with a problem's numbers, on a device.
class Subject {
 public:
  Subject(const Problem& problem, const Trial& trial)
      : problem_(problem),
        options_{trial.dtype, trial.device},
        model_(problem.make(sample_of(problem.input), {problem.seed, trial.dtype, trial.device})),
        x_(laid_out(problem.variables.at(input_name), problem.input,
                    {problem.takes_indices ? DType::int64 : trial.dtype, trial.device}, trial.x)),
        dy_(laid_out(problem.dy, problem.output, options_, trial.dy)) {
    model_.train(problem.training);
    for (const auto& [name, parameter] : model_.named_parameters()) {
      const Tensor& weight = parameter.edit();
      copy(weight, laid_out(problem.variables.at(name), weight.shape(), options_, Layout::packed));
      if (parameter.requires_grad()) leaves_[name] = parameter;
    }
    if (!problem.takes_indices) leaves_[input_name] = Parameter(x_);
  }

  Outcome run(Calls calls) {
    Context& context = Context::current();
    context.reset_peak(options_.device);
    const bool has_values = !options_.device.is_dry_run();
    const std::vector<double> x = has_values ? x_.to_vector<double>() : std::vector<double>();

    Outcome outcome;
    if (calls == Calls::twice_apart || calls == Calls::twice_on_two_tapes) step(Calls::once);
    if (calls == Calls::twice_apart) take_gradients(outcome.gradients);
    const Tensor y = step(calls);
    outcome.shape = y.shape();
    outcome.peak_bytes = context.memory(options_.device).peak;
    if (!has_values) return outcome;

    outcome.y = y.to_vector<double>();
    if (calls != Calls::forward_only) take_gradients(outcome.gradients);
    if (x_.to_vector<double>() != x) fail("it writes into its input");
    if (dy_.to_vector<double>() != problem_.dy) fail("it writes into its output's gradient");
    return outcome;
  }

 private:
  // A parameter packs a tensor that has gaps, so such a one reaches the layer through an op.
  Var input() const {
    if (problem_.takes_indices) return x_;
    Var leaf = leaves_.at(input_name);
    if (leaf.value().strides() == x_.strides()) return leaf;
    return record("restride", x_, {leaf},
                  [](const Tensor& dy, std::span<const Gradient> in) { in[0].add(dy); });
  }

  Tensor step(Calls calls) const {
    if (calls == Calls::forward_only) {
      const NoGrad no_grad;
      return model_(input()).value();
    }
    Tape tape;
    const Var x = input();
    const Var y = model_(x);
    if (y.dtype() != options_.dtype || y.device() != options_.device) {
      fail("it gives {} on {}", to_string(y.dtype()), to_string(y.device()));
    }
    const Var total = calls == Calls::twice_on_one_tape ? y + model_(x) : y;
    if (total.requires_grad()) tape.backward(total, dy_);
    return y.value();
  }

  void take_gradients(Arrays& sums) const {
    for (const auto& [name, leaf] : leaves_) {
      std::vector<double>& sum = sums[name];
      sum.resize(leaf.value().numel());
      if (!leaf.has_grad()) continue;
      std::ranges::transform(sum, leaf.grad().to_vector<double>(), sum.begin(), std::plus());
      leaf.zero_grad();
    }
  }

  const Problem& problem_;
  TensorOptions options_;
  nn::Model model_;
  Tensor x_, dy_;
  std::map<std::string, Parameter> leaves_;
};

}  // namespace

Problem draw_problem(const ModelMaker& make, const Shape& input, bool training,
                     const nn::Init& inputs, std::uint64_t seed) {
  const RandomStream random = RandomStream(seed) / "check_layer";
  const Tensor x = inputs(input, random / "input");
  Problem problem{make, seed, training, input, {}, !is_floating(x.dtype())};

  const Device twin = Device::cpu().dry_run();
  nn::Model planned = make(sample_of(input), {.seed = seed, .device = twin});
  planned.train(training);
  const NoGrad no_grad;
  const DType dtype = problem.takes_indices ? DType::int64 : DType::float32;
  problem.output = planned(Tensor::empty(input, {dtype, twin})).shape();

  problem.variables[input_name] = rounded_to_float(x);
  for (const auto& [name, weight] : make(sample_of(input), {.seed = seed}).named_parameters()) {
    problem.variables[name] = perturbed(weight.value(), random / name);
  }
  problem.dy = rounded_to_float(normal(problem.output, 0, 1, random / "dy"));
  return problem;
}

Outcome run_trial(const Problem& problem, const Trial& trial) {
  const Context context({.threads = trial.threads, .reuse_memory = !trial.exact_memory});
  std::optional<ScrambledTasks> scrambled;
  if (trial.scrambles_tasks) scrambled.emplace();
  if (trial.poisons_memory) Subject(problem, trial).run(trial.calls);  // fills the pool
  Subject subject(problem, trial);
  if (trial.poisons_memory) poison_cached_memory(trial.device);
  return subject.run(trial.calls);
}

}  // namespace reel::checks
