// The parts of a transformer, on sequences [N, L, width]. A mask is as for
// scaled_dot_product_attention: true where a query may see a key.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reel/autograd/sequence.h"
#include "reel/nn/layers.h"

namespace reel::nn {

/// Adds a learned vector for each of the first `count` positions.
struct Positions {
  Positions(const Scope& scope, std::int64_t count, std::int64_t width,
            const Init& init = init::normal(0, 0.02));
  Var operator()(const Var& x) const;

  Scope scope;
  Parameter weight;
};

/// For MultiHeadOptions::rotary: base^(-2j / head_width) for each pair j.
std::vector<double> rotary_frequencies(std::int64_t head_width, double base = 10'000);

/// Of all the attention layers.
struct MultiHeadOptions {
  std::int64_t heads = 1;
  bool causal = false;
  double dropout = 0;  ///< of the probabilities
  /// Fewer than `heads` for grouped-query attention; 0 means as many.
  std::int64_t key_value_heads = 0;
  /// Turns queries and keys by their position times these; empty for no rotary positions.
  std::vector<double> rotary = {};
  std::optional<double> scale = {};
  bool bias = true;  ///< of the projections
};

/// Attention between the projections, for a layer that has its own: it splits the heads of q, k and
/// v, attends and joins them again. If causal, it keeps its keys and values in a Decoding.
struct MultiHead {
  MultiHead(const Scope& scope, const MultiHeadOptions& options);
  Var operator()(const Var& q, const Var& k, const Var& v, const Tensor& mask = {}) const;

  Scope scope;
  MultiHeadOptions options;
  std::optional<Buffer> frequencies;
  std::optional<Dropout> dropout;
};

/// Attention from x [N, L, width] to a `memory` [N, S, width].
/// PyTorch: nn.MultiheadAttention(batch_first=True)
struct CrossAttention {
  CrossAttention(const Scope& scope, std::int64_t width, const MultiHeadOptions& options = {});
  Var operator()(const Var& x, const Var& memory, const Tensor& mask = {}) const;

  MultiHead attention;
  std::vector<std::int64_t> widths;  ///< of q, k and v
  Parameter in_proj_weight, in_proj_bias;
  Linear out_proj;
};

/// Attention from x [N, L, width] to itself, with one product for q, k and v.
struct SelfAttention : CrossAttention {
  using CrossAttention::CrossAttention;
  Var operator()(const Var& x, const Tensor& mask = {}) const;
};

/// linear2(dropout(activation(linear1(x))))
struct FeedForward {
  struct Options {
    Layer activation = gelu;
    double dropout = 0;
    bool bias = true;
  };
  FeedForward(const Scope& scope, std::int64_t width, std::int64_t hidden);
  FeedForward(const Scope& scope, std::int64_t width, std::int64_t hidden, const Options& options);
  Var operator()(const Var& x) const;

  Linear linear1, linear2;
  Layer activation, dropout;
};

/// down_proj(silu(gate_proj(x)) * up_proj(x)), as in Llama.
struct SwiGlu {
  SwiGlu(const Scope& scope, std::int64_t width, std::int64_t hidden,
         const Linear::Options& options = {.bias = false});
  Var operator()(const Var& x) const;

  Linear gate_proj, up_proj, down_proj;
};

/// Attention and an MLP, by default with the norms first, GELU and no dropout.
/// PyTorch: nn.TransformerEncoderLayer
struct TransformerBlock {
  struct Options {
    MultiHeadOptions attention = {};  ///< its dropout and bias hold for the whole block
    std::int64_t hidden = 0;          ///< 0 means four times the width
    Layer activation = gelu;
    bool norm_first = true;
  };
  TransformerBlock(const Scope& scope, std::int64_t width, const Options& options);
  Var operator()(const Var& x, const Tensor& mask = {}) const;

  SelfAttention self_attn;
  FeedForward mlp;
  LayerNorm norm1, norm2;
  Layer dropout1, dropout2;
  bool norm_first;
};

}  // namespace reel::nn
