// A model with two inputs and two losses, through fit: with a dry run and a checkpoint, and on any
// number of ranks. Run it again, and it finds that there is nothing left to do.
//
//     mpiexec -n 2 two_inputs [CHECKPOINT]
#include <iostream>

#include <reel/reel.h>

using namespace reel;

// From a point [N, 2] and a shape's number [N]: is the point inside, and how far is it from the
// edge?
nn::MultiLayer network(const nn::Scope& scope) {
  const nn::Embedding shape(scope / "shape", 3, 32);
  const nn::Linear point(scope / "point", 2, 32);
  const nn::Linear hidden(scope / "hidden", 32, 32);
  const nn::Linear inside(scope / "inside", 32, 2);
  const nn::Linear distance(scope / "distance", 32, 1);
  return [=](const Vars& inputs) {
    const Var features = relu(hidden(relu(point(inputs[0]) + shape(inputs[1]))));
    return Vars{inside(features), distance(features)};
  };
}

Var both_losses(const Vars& outputs, const Vars& targets) {
  return cross_entropy(outputs[0], targets[0]) + mse_loss(outputs[1], targets[1]);
}

int main(int argc, char** argv) {
  const Ranks ranks = Ranks::world();
  const Context context({.threads = ranks.threads()});

  // The shapes are circles of radius 0.4, 0.7 and 1.
  const Tensor points = uniform({3000, 2}, -1, 1, RandomStream(0));
  const Tensor shapes = cast(uniform({3000}, 0, 3, RandomStream(1)), DType::int64);
  const Var gap = sqrt(sum(square(points), 1)) - (0.4 + 0.3 * cast(Var(shapes), DType::float32));
  const TensorDataset data({.x = points,
                            .y = cast(gap < 0, DType::int64).value(),
                            .more_x = {shapes},
                            .more_y = {gap.value().unsqueeze(1)}});

  FitOptions options{.batch_size = 100, .epochs = 30, .parallel = {ranks}};
  options.schedule.kind = ScheduleOptions::Kind::cosine;
  options.checkpoint = {.file = argc > 1 ? argv[1] : "two_inputs.checkpoint", .resume = true};
  options.evaluate = [&](const nn::Model& model) {
    return evaluate(model, both_losses, data, {.parallel = options.parallel});
  };
  const std::int64_t bytes = peak_bytes(ranks.device(), [&](Device twin) {
    nn::Model model(network, {.device = twin});
    nn::Adam optimizer(model.parameters());
    rehearse_fit(model, optimizer, both_losses, data, data.size(), options);
  });

  nn::Model model(network, {.device = ranks.device()});
  nn::Adam optimizer(model.parameters(), {.lr = 0.02});
  const FitResult result = fit(model, optimizer, both_losses, data, options);
  if (ranks.rank() > 0) return 0;
  std::cout << "needs " << bytes << " bytes; took " << result.steps - result.resumed_steps
            << " steps; accuracy " << result.scores.at("test_accuracy") << '\n';
}
