// Three optimizers descend x^2 + y^2 + (x - y)^2 from (-4, 2). Draws descent.png.
#include <cmath>
#include <iostream>

#include <reel/reel.h>

using namespace reel;

Var bowl(const Var& point) {
  const Var x = select(point, 0, 0);
  const Var y = select(point, 0, 1);
  return square(x) + square(y) + square(x - y);
}

// Follows the optimizer until it takes a step no longer than 1e-4, which is not counted.
template <class Optimizer, class Options>
Curve descend(const std::string& name, Options options) {
  const Parameter point(Tensor::from<double>({-4, 2}));
  Optimizer optimizer({point}, options);
  Curve path{.name = name, .x = {-4}, .y = {2}, .style = Curve::Style::lines_and_points};
  while (true) {
    Tape tape;
    tape.backward(bowl(point));
    optimizer.step();
    const std::vector<double> now = point.value().to_vector<double>();
    if (std::hypot(now[0] - path.x.back(), now[1] - path.y.back()) <= 1e-4) break;
    path.x.push_back(now[0]);
    path.y.push_back(now[1]);
  }
  path.name += ": " + std::to_string(path.x.size() - 1) + " steps";
  std::cout << path.name << '\n';
  return path;
}

int main() {
  const std::vector<Curve> paths{
      descend<nn::Sgd>("plain", nn::SgdOptions{.lr = 0.05}),
      descend<nn::Sgd>("momentum", nn::SgdOptions{.lr = 0.05, .momentum = 0.5}),
      descend<nn::Adam>("Adam", nn::AdamOptions{.lr = 0.05}),
  };
  plot("descent.png", paths,
       {.title = "Descending x² + y² + (x − y)²",
        .x_label = "x",
        .y_label = "y",
        .equal_axes = true});
}
