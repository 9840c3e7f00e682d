// Layers with state, named, shaped and initialised as in PyTorch. Any callable from Var to Var is
// a layer, so relu and max_pool2d need no class.
#pragma once

#include <cstdint>

#include "reel/autograd/functional.h"
#include "reel/nn/scope.h"

namespace reel::nn {

struct Linear {
  struct Options {
    bool bias = true;
    Activation activation = Activation::none;
  };
  Linear(const Scope& scope, std::int64_t in, std::int64_t out);
  Linear(const Scope& scope, std::int64_t in, std::int64_t out, Options options);
  Var operator()(const Var& x) const;

  Scope scope;
  Parameter weight, bias;
  Options options;
};

struct Conv2d {
  struct Options {
    Size2d kernel = 3;
    Size2d stride = 1;
    Size2d padding = 0;
    Size2d dilation = 1;
    std::int64_t groups = 1;
    bool bias = true;
    Activation activation = Activation::none;
  };
  Conv2d(const Scope& scope, std::int64_t in, std::int64_t out, Options options);
  Var operator()(const Var& x) const;

  Scope scope;
  Parameter weight, bias;
  Options options;
};

/// For [N, C] and [N, C, H, W] alike.
struct BatchNorm {
  struct Options {
    double momentum = 0.1;
    double eps = 1e-5;
    Activation activation = Activation::none;
  };
  BatchNorm(const Scope& scope, std::int64_t channels);
  BatchNorm(const Scope& scope, std::int64_t channels, Options options);
  Var operator()(const Var& x) const;

  Scope scope;
  Parameter weight, bias;
  Buffer running_mean, running_var, num_batches_tracked;
  Options options;
};

}  // namespace reel::nn
