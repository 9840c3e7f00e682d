#pragma once

#include "reel/reel.h"

namespace reel::testing {

/// Takes numbers [N, 3] and a category [N]; gives logits [N, 2] and a value [N, 1].
inline nn::MultiLayer two_towers(const nn::Scope& scope) {
  const nn::Linear numbers(scope / "numbers", 3, 3);
  const nn::Embedding category(scope / "category", 4, 3);
  return [=](const Vars& x) {
    const Var features = numbers(x[0]) * category(x[1]);
    return Vars{slice(features, 1, 0, 2), slice(features, 1, 2, 3)};
  };
}

/// The classes are the second target, and have weights.
inline Var two_losses(const Vars& outputs, const Vars& targets) {
  const Tensor weight = linspace(1, 5, 2, outputs[0].value().options());
  return mse_loss(outputs[1], targets[0]) +
         cross_entropy(outputs[0], targets[1], {.weight = weight});
}

inline TensorDataset two_tower_rows(std::int64_t rows) {
  const auto below = [&](int most) {
    return cast(uniform({rows}, 0, most, RandomStream(most)), DType::int64);
  };
  return TensorDataset({.x = normal({rows, 3}, 0, 1, RandomStream(0)),
                        .y = normal({rows, 1}, 0, 1, RandomStream(1)),
                        .more_x = {below(4)},
                        .more_y = {below(2)}});
}

/// The embedding, after training.
inline std::vector<float> fit_two_towers(const FitOptions& options, Device device = {},
                                         FitResult* result = nullptr) {
  nn::Model model(two_towers, {.device = device});
  nn::Optimizer optimizer = nn::Sgd(model.parameters("numbers"), {.lr = 0.05, .momentum = 0.5});
  optimizer.add_group(nn::Adam(model.parameters("category"), {.lr = 0.01, .eps = 0.01}));
  const FitResult ended = fit(model, optimizer, two_losses, two_tower_rows(50), options);
  if (result != nullptr) *result = ended;
  return model.state_dict().at("category.weight").to_vector();
}

}  // namespace reel::testing
