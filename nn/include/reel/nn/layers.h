// Layers with state, named, shaped and initialised as in PyTorch. Any callable from Var to Var is
// a layer, so relu and max_pool2d need no class.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "reel/autograd/functional.h"
#include "reel/nn/scope.h"

namespace reel::nn {

/// Runs layers one after another: `Sequential{Linear(scope / 0, 4, 8), relu, ...}`. PyTorch: nn.*
struct Sequential {
  Sequential() = default;
  Sequential(std::initializer_list<Layer> layers) : layers(layers) {}
  Var operator()(Var x) const;

  std::vector<Layer> layers;
};

/// linear() with parameters of its own: [..., in] to [..., out]. PyTorch: nn.*
struct Linear {
  struct Options {
    bool bias = true;
    Activation activation = Activation::none;
    Init init = {};  ///< of the weight, in place of PyTorch's
    Init bias_init = {};
    /// The weight is [in, out], as GPT-2's are.
    bool transposed = false;
    /// Another layer's weight, such as an embedding's, in place of one of its own.
    Parameter tied = {};
  };
  Linear(const Scope& scope, std::int64_t in, std::int64_t out);
  Linear(const Scope& scope, std::int64_t in, std::int64_t out, const Options& options);
  Var operator()(const Var& x) const;

  Scope scope;
  Parameter weight, bias;
  Options options;
};

/// conv1d() with parameters of its own, from `in` channels to `out`. PyTorch: nn.*
struct Conv1d {
  struct Options {
    std::int64_t kernel = 3;
    std::int64_t stride = 1;
    std::int64_t padding = 0;
    std::int64_t dilation = 1;
    std::int64_t groups = 1;
    bool bias = true;
    Activation activation = Activation::none;
    Init init = {};  ///< of the weight, in place of PyTorch's
  };
  Conv1d(const Scope& scope, std::int64_t in, std::int64_t out, const Options& options);
  Var operator()(const Var& x) const;

  Scope scope;
  Parameter weight, bias;
  Options options;
};

/// conv2d() with parameters of its own, from `in` channels to `out`. PyTorch: nn.*
struct Conv2d {
  struct Options {
    Size2d kernel = 3;
    Size2d stride = 1;
    Size2d padding = 0;
    Size2d dilation = 1;
    std::int64_t groups = 1;
    bool bias = true;
    Activation activation = Activation::none;
    Init init = {};  ///< of the weight, in place of PyTorch's
  };
  Conv2d(const Scope& scope, std::int64_t in, std::int64_t out, const Options& options);
  Var operator()(const Var& x) const;

  Scope scope;
  Parameter weight, bias;
  Options options;
};

/// conv_transpose1d() or conv_transpose2d(), as `sides` is 1 or 2, from `in` channels to `out`.
/// PyTorch: nn.ConvTranspose1d, nn.ConvTranspose2d
struct ConvTranspose {
  struct Options {
    Size2d kernel = 2;
    Size2d stride = 1;
    Size2d padding = 0;
    Size2d output_padding = 0;
    std::int64_t groups = 1;
    bool bias = true;
    Size2d dilation = 1;
    Init init = {};  ///< of the weight, in place of PyTorch's
    int sides = 2;
  };
  ConvTranspose(const Scope& scope, std::int64_t in, std::int64_t out, const Options& options);
  Var operator()(const Var& x) const;

  Scope scope;
  Parameter weight, bias;
  Options options;
};

/// For [N, C], [N, C, L] and [N, C, H, W] alike. PyTorch: nn.BatchNorm1d, nn.BatchNorm2d,
/// nn.SyncBatchNorm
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

/// Over the input's last dimensions, which are `normalized_shape`: `LayerNorm(scope, {64})`.
/// PyTorch: nn.*
struct LayerNorm {
  struct Options {
    double eps = 1e-5;
    bool elementwise_affine = true;  ///< whether it has parameters
    bool bias = true;
  };
  LayerNorm(const Scope& scope, const Shape& normalized_shape);
  LayerNorm(const Scope& scope, const Shape& normalized_shape, Options options);
  Var operator()(const Var& x) const;
  /// Adds `change` to the residual stream, and returns the norm of that.
  Var after_adding(Var& stream, const Var& change) const;

  Scope scope;
  Parameter weight, bias;
  Shape normalized_shape;
  Options options;
};

/// group_norm() of [N, C, ...]. With a group for each channel it is instance norm. PyTorch: nn.*
struct GroupNorm {
  struct Options {
    double eps = 1e-5;
    bool affine = true;  ///< whether it has parameters
  };
  GroupNorm(const Scope& scope, std::int64_t groups, std::int64_t channels);
  GroupNorm(const Scope& scope, std::int64_t groups, std::int64_t channels, Options options);
  Var operator()(const Var& x) const;

  Scope scope;
  Parameter weight, bias;
  std::int64_t groups;
  Options options;
};

/// As LayerNorm, for rms_norm(). PyTorch: nn.RMSNorm
struct RmsNorm {
  struct Options {
    std::optional<double> eps = {};
    bool elementwise_affine = true;
  };
  RmsNorm(const Scope& scope, const Shape& normalized_shape);
  RmsNorm(const Scope& scope, const Shape& normalized_shape, Options options);
  Var operator()(const Var& x) const;
  /// As LayerNorm's.
  Var after_adding(Var& stream, const Var& change) const;

  Scope scope;
  Parameter weight;
  Shape normalized_shape;
  Options options;
};

/// Each call in training mode draws a new mask, from the model's seed and the scope's name.
/// PyTorch: nn.*
struct Dropout {
  explicit Dropout(const Scope& scope, double p = 0.5);
  Var operator()(const Var& x) const;
  /// For the ops that drop by themselves.
  DropoutOptions options() const;

  Scope scope;
  double p;
  RandomStream stream;
  Buffer step;  ///< training state
};

/// Turns int64 indices [...] below `count` into vectors [..., width]. PyTorch: nn.*
struct Embedding {
  struct Options {
    Init init = nn::init::normal(0, 1);
    /// This row starts as zeros, and gets no gradient.
    std::optional<std::int64_t> padding_idx = {};
  };
  Embedding(const Scope& scope, std::int64_t count, std::int64_t width);
  Embedding(const Scope& scope, std::int64_t count, std::int64_t width, const Options& options);
  Var operator()(const Var& indices) const;

  Scope scope;
  Parameter weight;
  std::optional<std::int64_t> padding_idx;
};

/// head(backbone(x)), where the backbone makes features [N, width] of samples that have more
/// dimensions. Model::features gives those, and the model takes them in place of samples.
Layer with_head(const Scope& scope, Layer backbone, Layer head);

/// Activation checkpointing: the block keeps only its input for backward, and then runs again, with
/// the same dropout masks. `scope` is the one that the block has its state from.
/// PyTorch: torch.utils.checkpoint
Layer checkpointed(const Scope& scope, Layer block);

}  // namespace reel::nn
