#include <cmath>

#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/decoding.h"
#include "reel/nn/transformer.h"

namespace reel::nn {
namespace {

// [N, L, heads * width] as [N, heads, L, width].
Var split_heads(const Var& x, std::int64_t heads) {
  if (x.dim() != 3 || x.size(2) % heads != 0) {
    fail("attention: expected [N, L, width] with {} heads, got {}", heads, to_string(x.shape()));
  }
  return transpose(unflatten(x, 2, {heads, x.size(2) / heads}), 1, 2);
}

// Puts x [N, heads, L, width] behind the first `known` rows of the cache, whose room doubles.
Tensor append_to(Tensor& cache, std::int64_t known, const Tensor& x) {
  const std::int64_t all = known + x.size(2);
  if (!cache.defined() || cache.size(2) < all) {
    const Tensor grown = Tensor::empty({x.size(0), x.size(1), 2 * all, x.size(3)}, x.options());
    if (known > 0) copy(grown.slice(2, 0, known), cache.slice(2, 0, known));
    cache = grown;
  }
  copy(cache.slice(2, known, all), x);
  return cache.slice(2, 0, all);
}

std::vector<std::int64_t> projected_widths(std::int64_t width, const MultiHeadOptions& options) {
  if (width % options.heads != 0) {
    fail("attention: a width of {} does not split into {} heads", width, options.heads);
  }
  const std::int64_t shared = width / options.heads * options.key_value_heads;
  return {width, shared, shared};
}

}  // namespace

std::vector<double> rotary_frequencies(std::int64_t head_width, double base) {
  if (head_width < 2 || head_width > 4096 || head_width % 2 != 0 || !(base > 0)) {
    fail("rotary positions need an even head width up to 4096 and a base above 0, got {} and {}",
         head_width, base);
  }
  std::vector<double> frequencies;
  for (std::int64_t j = 0; j < head_width; j += 2) {
    frequencies.push_back(std::pow(base, -double(j) / double(head_width)));
  }
  return frequencies;
}

MultiHead::MultiHead(const Scope& scope, const MultiHeadOptions& options)
    : scope(scope), options(options) {
  std::int64_t& shared = this->options.key_value_heads;
  if (shared == 0) shared = options.heads;
  if (shared < 1 || options.heads < 1 || options.heads % shared != 0) {
    fail("attention: {} heads cannot share {} key and value heads", options.heads, shared);
  }
  if (!options.rotary.empty()) frequencies = scope.constant(Tensor::from(options.rotary));
  if (options.dropout != 0) dropout.emplace(scope / "dropout", options.dropout);
}

Var MultiHead::operator()(const Var& q, const Var& k, const Var& v, const Tensor& mask) const {
  Decoding* decoding = options.causal ? scope.decoding() : nullptr;
  const std::int64_t first = decoding != nullptr ? decoding->position() : 0;
  Var queries = split_heads(q, options.heads);
  Var keys = split_heads(k, options.key_value_heads);
  Var values = split_heads(v, options.key_value_heads);

  if (frequencies) {
    const Var places = arange(std::max(q.size(1), k.size(1)), q.device()).unsqueeze(1);
    const Var angles = (cast(places, q.dtype()) + double(first)) * frequencies->value();
    const Var cosines = cos(angles);
    const Var sines = sin(angles);
    for (Var* x : {&queries, &keys}) {
      *x = rotary(*x, slice(cosines, 0, 0, x->size(2)).value(),
                  slice(sines, 0, 0, x->size(2)).value());
    }
  }
  if (decoding != nullptr) {
    std::vector<Tensor>& cache = decoding->kept();
    cache.resize(2);
    keys = append_to(cache[0], first, keys.value());
    values = append_to(cache[1], first, values.value());
  }
  AttentionOptions how{mask, options.causal, first, options.scale};
  if (dropout) {
    how.dropout_p = dropout->p;
    how.stream = dropout->stream;
    how.dropout = dropout->options();
  }
  return flatten(transpose(scaled_dot_product_attention(queries, keys, values, how), 1, 2), 2);
}

CrossAttention::CrossAttention(const Scope& scope, std::int64_t width,
                               const MultiHeadOptions& options)
    : attention(scope, options),
      widths(projected_widths(width, attention.options)),
      in_proj_weight([&] {
        const std::int64_t all = width + 2 * widths[1];
        const double bound = std::sqrt(6 / double(width + all));  // Xavier's
        return scope.parameter("in_proj_weight", {all, width}, init::uniform(-bound, bound));
      }()),
      in_proj_bias(options.bias
                       ? scope.parameter("in_proj_bias", {width + 2 * widths[1]}, init::constant(0))
                       : Parameter()),
      out_proj(scope / "out_proj", width, width,
               {.bias = options.bias, .bias_init = init::constant(0)}) {}

Var CrossAttention::operator()(const Var& x, const Var& memory, const Tensor& mask) const {
  return attention.scope.run("CrossAttention", [&] {
    const std::vector sides{widths[0], 2 * widths[1]};
    const Vars weights = split(in_proj_weight, sides);
    const Vars biases = in_proj_bias.defined() ? split(in_proj_bias, sides) : Vars(2);
    const Vars kv = split(linear(memory, weights[1], biases[1]), {widths[1], widths[2]}, -1);
    return out_proj(attention(linear(x, weights[0], biases[0]), kv[0], kv[1], mask));
  });
}

Var SelfAttention::operator()(const Var& x, const Tensor& mask) const {
  return attention.scope.run("SelfAttention", [&] {
    const Vars qkv = split(linear(x, in_proj_weight, in_proj_bias), widths, -1);
    return out_proj(attention(qkv[0], qkv[1], qkv[2], mask));
  });
}

}  // namespace reel::nn
