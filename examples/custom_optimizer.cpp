// An optimizer of one's own, for both devices: Lion (Chen and others, 2023). It trains the weights,
// in one parameter group, and Adam trains the biases in another.
#include <iostream>

#include <reel/extend.h>
#include <reel/reel.h>

using namespace reel;

struct Lion {
  static constexpr int states = 1;  // the gradient's running mean
  double beta1, beta2, weight_decay;

  template <class T>
  REEL_HOST_DEVICE auto at(double rate, std::int64_t /*step*/) const {
    return [rate = T(rate), beta1 = T(beta1), beta2 = T(beta2), keep = T(1 - rate * weight_decay)](
               T& weight, T gradient, T* state) {
      const T direction = beta1 * state[0] + (1 - beta1) * gradient;
      weight = keep * weight - rate * (T(direction > 0) - T(direction < 0));
      state[0] = beta2 * state[0] + (1 - beta2) * gradient;
    };
  }
};

nn::Optimizer lion(std::vector<Parameter> parameters, double lr, Lion rule) {
  const std::map<std::string, double> settings{
      {"beta1", rule.beta1}, {"beta2", rule.beta2}, {"weight_decay", rule.weight_decay}};
  return {std::move(parameters), nn::UpdateRule("lion", rule, settings), lr};
}

int main(int argc, char** argv) {
  const Device device = Device::parse(argc > 1 ? argv[1] : "auto");
  const Tensor x = uniform({256, 1}, -3, 3, RandomStream(0));
  const TensorDataset data(x, sin(x).value());
  nn::Model model = nn::build_model({"linear(16) tanh linear(1)", {1}}, {.device = device});

  std::vector<Parameter> weights;
  std::vector<Parameter> biases;
  for (const auto& [name, parameter] : model.named_parameters()) {
    (name.ends_with("bias") ? biases : weights).push_back(parameter);
  }
  nn::Optimizer optimizer =
      lion(weights, 0.02, {.beta1 = 0.9, .beta2 = 0.99, .weight_decay = 0.01});
  optimizer.add_group(nn::Adam(biases, {.lr = 0.05}));

  const FitResult result = fit(model, optimizer, mse_loss, data,
                               {.epochs = 60, .schedule = {.kind = ScheduleOptions::Kind::cosine}});
  std::cout << "mean squared error " << std::fixed << result.train_loss << '\n';
}
