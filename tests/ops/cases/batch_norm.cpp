#include "family.h"

namespace reel::testing {
namespace {

Case batch_norm_case(const Shape& shape, const BatchNormOptions& options) {
  const Shape channels = {shape[1]};
  std::vector<Input> inputs = {{shape, 1, 4}, {channels, -2, 2}, {channels}};
  if (!options.training) {
    inputs.push_back(constant(channels, 2, 3));
    inputs.push_back(constant(channels, 0.5, 2));
  }
  return {with(options.training ? "BatchNorm" : "BatchNormEval", options.activation), inputs,
          [=](const Vars& v) {
            if (options.training) return batch_norm(v[0], v[1], v[2], {}, options);
            return batch_norm(v[0], v[1], v[2], {v[3].value(), v[4].value()}, options);
          },
          [=](const Arrays& a) {
            const ref::Array mean = options.training ? ref::channel_mean(a[0]) : a[3];
            const ref::Array variance = options.training ? ref::channel_variance(a[0], 0) : a[4];
            return ref::activate(ref::batch_norm(a[0], a[1], a[2], mean, variance, options.eps),
                                 options.activation);
          }};
}

/// The result is the running mean or variance after one batch.
Case running_statistic_case(const Shape& shape, bool variance) {
  constexpr double momentum = 0.3;
  return binary(
      variance ? "RunningVariance" : "RunningMean", constant(shape, 1, 4),
      constant({shape[1]}, 0.5, 2),
      [=](const Var& x, const Var& before) {
        const RunningStatistics running = {clone(before.value()), clone(before.value())};
        batch_norm(x, before, before, running, {.momentum = momentum});
        return variance ? running.variance : running.mean;
      },
      [=](const ref::Array& x, const ref::Array& before) {
        return ref::zip(before, variance ? ref::channel_variance(x, 1) : ref::channel_mean(x),
                        [](Real old, Real now) { return (1 - momentum) * old + momentum * now; });
      });
}

}  // namespace

void add_batch_norm(Table& table) {
  for (const bool training : {true, false}) {
    for (const Activation activation : activations) {
      for (const Shape& shape : Shapes{{5, 3}, {3, 17, 2, 3}}) {
        table.push_back(batch_norm_case(shape, {.training = training, .activation = activation}));
      }
    }
    for (const Shape& shape : Shapes{{7, 1},
                                     {4, 3, 5},
                                     {1, 8, 3, 3},
                                     {2, 2, 2, 3, 2},
                                     {33, 16},
                                     {9, 65},
                                     {6, 257},
                                     {1025, 3},
                                     {13, 64, 8, 8},
                                     {9001, 5}}) {
      table.push_back(batch_norm_case(shape, {.training = training, .eps = 0.01}));
    }
  }
  table.push_back(batch_norm_case({11, 70, 7, 7}, {.activation = Activation::relu}));
  table.push_back(batch_norm_case({2, 4}, {.eps = 1}));
  table.push_back(batch_norm_case({1, 4}, {.training = false}));
  table.push_back(batch_norm_case({0, 4, 2, 2}, {.training = false}));
  for (const Shape& shape : Shapes{{2, 3}, {3, 17, 2, 3}, {700, 50}}) {
    table.push_back(running_statistic_case(shape, false));
    table.push_back(running_statistic_case(shape, true));
  }
}

}  // namespace reel::testing
