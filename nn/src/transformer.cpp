#include "reel/nn/transformer.h"

#include "reel/core/fail.h"
#include "reel/nn/decoding.h"

#include "fold_activation.h"
#include "optional_dropout.h"

namespace reel::nn {

Positions::Positions(const Scope& scope, std::int64_t count, std::int64_t width, const Init& init)
    : scope(scope), weight(scope.parameter("weight", {count, width}, init)) {}

Var Positions::operator()(const Var& x) const {
  return scope.run("Positions", [&] {
    const Shape& known = weight.value().shape();
    if (x.dim() != 3 || x.size(2) != known[1]) {
      fail("Positions: expected [N, L, {}], got {}", known[1], to_string(x.shape()));
    }
    const std::int64_t first = scope.decoding() != nullptr ? scope.decoding()->position() : 0;
    if (first + x.size(1) > known[0]) {
      fail("the sequence has {} positions, but the model knows {}", first + x.size(1), known[0]);
    }
    return x + slice(weight, 0, first, first + x.size(1));
  });
}

FeedForward::FeedForward(const Scope& scope, std::int64_t width, std::int64_t hidden)
    : FeedForward(scope, width, hidden, {}) {}

FeedForward::FeedForward(const Scope& scope, std::int64_t width, std::int64_t hidden,
                         const Options& options)
    : linear1(scope / "linear1", width, hidden, {.bias = options.bias}),
      linear2(scope / "linear2", hidden, width, {.bias = options.bias}),
      activation(fold_into(linear1.options, options.activation)),
      dropout(optional_dropout(scope / "dropout", options.dropout)) {}

Var FeedForward::operator()(const Var& x) const { return linear2(dropout(activation(linear1(x)))); }

SwiGlu::SwiGlu(const Scope& scope, std::int64_t width, std::int64_t hidden,
               const Linear::Options& options)
    : gate_proj(scope / "gate_proj", width, hidden, options),
      up_proj(scope / "up_proj", width, hidden, options),
      down_proj(scope / "down_proj", hidden, width, options) {}

Var SwiGlu::operator()(const Var& x) const {
  const Var gate = gate_proj(x);
  return down_proj(swiglu(gate, up_proj(x)));
}

TransformerBlock::TransformerBlock(const Scope& scope, std::int64_t width, const Options& options)
    : self_attn(scope / "self_attn", width, options.attention),
      mlp(scope, width, options.hidden > 0 ? options.hidden : 4 * width,
          {options.activation, options.attention.dropout, options.attention.bias}),
      norm1(scope / "norm1", {width}, {.bias = options.attention.bias}),
      norm2(scope / "norm2", {width}, {.bias = options.attention.bias}),
      dropout1(optional_dropout(scope / "dropout1", options.attention.dropout)),
      dropout2(optional_dropout(scope / "dropout2", options.attention.dropout)),
      norm_first(options.norm_first) {}

Var TransformerBlock::operator()(const Var& x, const Tensor& mask) const {
  Var stream = x;
  if (norm_first) {
    const Var normed = norm2.after_adding(stream, dropout1(self_attn(norm1(x), mask)));
    return stream + dropout2(mlp(normed));
  }
  stream = norm1.after_adding(stream, dropout1(self_attn(x, mask)));
  return norm2.after_adding(stream, dropout2(mlp(stream)));
}

}  // namespace reel::nn
