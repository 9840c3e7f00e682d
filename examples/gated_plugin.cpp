// A plugin with one thing of each kind:
//
//     reel-train --plugin libgated_plugin.so --data spirals --model 'gated(32) linear(classes)'
//     reel-bench --plugin libgated_plugin.so --filter gated
#include <cmath>
#include <numbers>

#include <reel/plugin.h>

using namespace reel;

namespace {

// A gated linear unit: one projection decides how much of the other passes.
struct Gated {
  nn::Linear value, gate;

  Gated(const nn::Scope& scope, std::int64_t in, std::int64_t out)
      : value(scope / "value", in, out), gate(scope / "gate", in, out) {}

  Var operator()(const Var& x) const { return value(x) * sigmoid(gate(x)); }
};

nn::Layer gated(nn::Word& word) {
  const Shape& sample = word.input();
  return nn::replayable(Gated(word.scope(), sample[sample.size() - 1], word.integer("outputs")));
}

// An architecture, as in `gated_net {"widths": [64, 64], "outputs": 3}`.
nn::Layer gated_net(nn::Word& word) {
  nn::Sequential net;
  std::int64_t in = word.input().numel();
  for (const std::int64_t width : word.integers("widths")) {
    net.layers.emplace_back(Gated(word.scope() / "blocks" / std::ssize(net.layers), in, width));
    in = width;
  }
  net.layers.emplace_back(nn::Linear(word.scope() / "head", in, word.integer("outputs")));
  return nn::replayable([net](const Var& x) { return net(flatten(x)); });
}

// Formulas like these two become a kernel for the CPU and one for CUDA.
struct Softsign {
  template <class T>
  REEL_HOST_DEVICE T operator()(T x) const {
    return x / (1 + std::abs(x));
  }
  template <class T>
  REEL_HOST_DEVICE T output_derivative(T y) const {
    return (1 - std::abs(y)) * (1 - std::abs(y));
  }
};

struct Adagrad {
  static constexpr int states = 1;  // the sum of the squared gradients
  double eps;

  template <class T>
  REEL_HOST_DEVICE auto at(double rate, std::int64_t /*step*/) const {
    return [rate = T(rate), eps = T(eps)](T& weight, T gradient, T* state) {
      state[0] += gradient * gradient;
      weight -= rate * gradient / (std::sqrt(state[0]) + eps);
    };
  }
};

nn::Optimizer adagrad(std::vector<Parameter> parameters, const OptimizerSettings& settings) {
  const double eps = settings.eps.value_or(1e-10);
  return {std::move(parameters), nn::UpdateRule("adagrad", Adagrad{eps}, {{"eps", eps}}),
          settings.lr.value_or(0.05)};
}

// The focal loss (Lin and others, 2017), which weighs down the rows that are already right.
Var focal(const Var& logits, const Var& classes) {
  const Var log_p = gather(log_softmax(logits, 1), 1, classes.value().unsqueeze(1));
  return -mean(square(1 - exp(log_p)) * log_p);
}

// Two interleaved spirals: `spirals`, or `spirals:500` for so many points.
StoredData spirals(const std::string& argument) {
  const std::int64_t count = argument.empty() ? 2000 : std::stoll(argument);
  RandomSequence random{RandomStream(count)};
  std::vector<float> points;
  std::vector<std::int64_t> arms;
  for (std::int64_t i = 0; i < count; ++i) {
    const double radius = 0.3 + 2 * random.uniform();
    const double angle = 2.5 * radius + std::numbers::pi * double(arms.emplace_back(i % 2));
    points.insert(points.end(), {float(radius * std::cos(angle)), float(radius * std::sin(angle))});
  }
  return {.train =
              std::make_shared<TensorDataset>(Tensor::from(points, {count, 2}), Tensor::from(arms)),
          .class_names = {"left", "right"}};
}

}  // namespace

REEL_PLUGIN() {
  register_layer("gated", gated);
  register_activation("softsign",
                      [](const Var& x) { return elementwise("softsign", Softsign{}, x); });
  register_layer("gated_net", gated_net);
  register_model({"gated-net", "two gated layers", {2}, 2}, [](const TrainingData& data) {
    return Recipe{.description = R"(gated_net {"widths": [64, 64], "outputs": )" +
                                 std::to_string(data.outputs) + "}",
                  .optimizer = {.name = "adam", .lr = 0.01}};
  });
  register_loss("focal", LossKind::softmax, replayable(focal));
  register_optimizer("adagrad", adagrad);
  register_data("spirals", spirals);

  register_benchmark("gated/batch:256/width:512", [](Bench& bench) {
    const nn::Model layer = nn::build_model({"gated(512)", {512}}, {.device = bench.device()});
    const Tensor x = bench.random({256, 512});
    bench.measure({.flops = 4.0 * 256 * 512 * 512, .bytes = 8.0 * (256 + 512) * 512},
                  [&] { layer(x); });
  });
}
