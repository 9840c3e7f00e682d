// Finds the width and the learning rate with which a network learns exp(sin 2x) best.
// `sweep --dev` is a run of a moment. Look at runs/sweep-*/report.html afterwards.
#include <iostream>

#include <reel/reel.h>

using namespace reel;

const Setting<int> steps{.name = "steps", .value = 3000, .dev = 50};
const Setting<int> width{.name = "width", .value = 32, .dev = 8, .values = {4, 16, 64}};
const Setting<double> lr{.name = "lr", .value = 0.01, .values = {0.001, 0.01, 0.1}};

TrialMetrics learn(Trial& trial) {
  const Var x = uniform({200, 1}, -3, 3, RandomStream(0));
  const Var y = exp(sin(2 * x));
  const std::string layers = "linear(" + std::to_string(trial[width]) + ") tanh linear(1)";
  nn::Model model = nn::build_model({.text = layers, .input = {1}}, {.seed = trial.seed});
  nn::Adam optimizer(model.parameters(), {.lr = trial[lr]});
  for (int step = 0; step < trial[steps]; ++step) {
    Tape tape;
    const Var loss = mse_loss(model(x), y);
    if (step % 10 == 0) trial.observer.record(step, "loss", loss.item());
    tape.backward(loss);
    optimizer.step();
  }
  return {{"loss", mse_loss(model(x), y).item()}};
}

int main(int argc, char** argv) {
  const bool dev = argc > 1 && argv[1] == std::string("--dev");
  std::cout << to_string(sweep({steps, width, lr}, learn, {.minimize = "loss", .dev = dev}))
            << '\n';
}
