#include "reel/autograd/gradcheck.h"

#include <cmath>

#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"

namespace reel {
namespace {

using Function = std::function<Var(const std::vector<Var>&)>;

// Random weights turn the output into one number, in which no element's error can cancel another's.
Tensor weights_for(const Var& output) {
  return normal(output.shape(), 0, 1, RandomStream(0) / "gradcheck", output.value().options());
}

double weighted_output(const Function& function, const std::vector<Var>& inputs,
                       const std::vector<double>& weights) {
  const NoGrad no_grad;
  const std::vector<double> values = function(inputs).value().to_vector<double>();
  double total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) total += values[i] * weights[i];
  return total;
}

}  // namespace

void gradcheck(const Function& function, const std::vector<Tensor>& inputs,
               GradcheckOptions options) {
  // Integer inputs, such as class indices, pass through as constants.
  std::vector<Parameter> parameters(inputs.size());
  std::vector<Var> vars(inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_floating(inputs[i].dtype())) continue;
    parameters[i] = Parameter(clone(contiguous(cast(inputs[i], DType::float64))));
    vars[i] = parameters[i];
  }

  Tape tape;
  const Var output = function(vars);
  const Tensor output_gradient = weights_for(output);
  tape.backward(output, output_gradient);
  const std::vector<double> weights = output_gradient.to_vector<double>();

  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!parameters[i].defined()) continue;
    const Tensor flat = parameters[i].value().view({inputs[i].numel()});
    const std::vector<double> values = flat.to_vector<double>();
    const std::vector<double> analytic = parameters[i].has_grad()
                                             ? parameters[i].grad().to_vector<double>()
                                             : std::vector<double>(values.size());
    for (std::int64_t j = 0; j < std::ssize(values); ++j) {
      const auto output_at = [&](double value) {
        fill(flat.select(0, j), value);
        return weighted_output(function, vars, weights);
      };
      const double above = output_at(values[j] + options.step);
      const double below = output_at(values[j] - options.step);
      fill(flat.select(0, j), values[j]);

      const double numeric = (above - below) / (2 * options.step);
      const bool close =
          std::abs(analytic[j] - numeric) <= options.tolerance * (1 + std::abs(numeric));
      if (!close) {
        fail("gradcheck: input {}, element {}: backward gives {}, finite differences give {}", i, j,
             analytic[j], numeric);
      }
    }
  }
}

void gradcheck(const std::function<Var(const Var&)>& function, const Tensor& input,
               GradcheckOptions options) {
  const auto of_first = [&](const std::vector<Var>& inputs) { return function(inputs[0]); };
  gradcheck(of_first, std::vector{input}, options);
}

}  // namespace reel
