// A training loop of one's own, on any number of ranks:
//
//     mpiexec -n 3 data_parallel [allreduce|parameter-server]
#include <iostream>

#include <reel/reel.h>

using namespace reel;

int main(int argc, char** argv) {
  const bool server = argc > 1 && std::string_view(argv[1]) == "parameter-server";
  const Ranks ranks = Ranks::world();
  const Context context({.threads = ranks.threads()});
  const Device device = ranks.device();
  const ParallelOptions options{ranks, server ? Strategy::parameter_server : Strategy::allreduce};

  // Is a point inside the circle?
  const Tensor points = uniform({1000, 2}, -1, 1, RandomStream(0));
  const TensorDataset data(points, cast(sum(square(points), 1) < 0.6, DType::int64).value());
  nn::Model model =
      nn::build_model({"2*[linear(32) batchnorm tanh] linear(2)", {2}}, {.device = device});
  nn::Sgd optimizer(model.parameters(), {.lr = 0.1, .momentum = 0.9});
  optimizer.set_schedule(nn::CosineLr{.total_steps = 300});

  DataParallel parallel(model, optimizer, options);
  Loader loader(data,
                {.batch_size = 100, .shuffle = true, .device = device, .shard = parallel.shard()});
  for (int epoch = 0; epoch < 30; ++epoch) {
    for (const Batch& batch : loader) {
      parallel.backward(batch, cross_entropy);
      parallel.step();
    }
  }

  model.eval();
  const Scores scores = evaluate(model, cross_entropy, data, {.parallel = options});
  if (ranks.rank() == 0) std::cout << "accuracy " << scores.at("test_accuracy") << '\n';
}
