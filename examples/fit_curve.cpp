// A 1-50-1 network learns exp(sin 2x) from 200 points. Draws fit_curve.png.
#include <iostream>

#include <reel/reel.h>

using namespace reel;

Var truth(const Var& x) { return exp(sin(2 * x)); }

int main(int argc, char** argv) {
  const Device device = Device::parse(argc > 1 ? argv[1] : "auto");
  const Var x = uniform({200, 1}, -3, 3, RandomStream(0), {.device = device});
  const Var y = truth(x);

  nn::Model model =
      nn::build_model({.text = "linear(50) tanh linear(1)", .input = {1}}, {.device = device});
  constexpr int steps = 5000;
  nn::Adam optimizer(model.parameters(), {.lr = 0.1});
  optimizer.set_schedule(nn::CosineLr{.total_steps = steps});
  for (int step = 0; step < steps; ++step) {
    Tape tape;
    tape.backward(mse_loss(model(x), y));
    optimizer.step();
  }

  const Var grid = linspace(-3, 3, 300, {.device = device}).unsqueeze(1);
  const Var guess = model(grid);
  std::cout << "mean squared error " << std::fixed << mse_loss(guess, truth(grid)).item() << '\n';
  plot("fit_curve.png",
       {{"exp(sin 2x)", x.to_vector<double>(), y.to_vector<double>(), Curve::Style::points},
        {"network", grid.to_vector<double>(), guess.to_vector<double>()}},
       {.title = "A 1-50-1 network", .x_label = "x", .y_label = "y"});
}
