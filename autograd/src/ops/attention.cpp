#include <cmath>

#include "reel/autograd/sequence.h"
#include "reel/kernels/rotary.h"

#include "support.h"

namespace reel {
namespace {

constexpr std::string_view attention_op = "scaled_dot_product_attention";

Tensor with_rows_in_runs(const Tensor& heads) {
  return heads.stride(3) == 1 ? heads : contiguous(heads);
}

// A position's heads lie side by side, so joining them again is only a view.
Tensor empty_heads(const Shape& shape, TensorOptions options) {
  return empty_in_order(shape, {0, 2, 1, 3}, options);
}

void check_attention(const Var& q, const Var& k, const Var& v, const AttentionOptions& options) {
  const Operand queries{"the queries", q.value()};
  check_operands(attention_op, {queries, {"the keys", k.value()}, {"the values", v.value()}});
  const auto fits = [&] {
    if ((q.dim() != 3 && q.dim() != 4) || k.dim() != q.dim() || v.dim() != q.dim()) return false;
    const bool heads_fit =
        q.dim() == 3 || (k.size(1) > 0 && v.size(1) == k.size(1) && q.size(1) % k.size(1) == 0);
    return heads_fit && k.size(0) == q.size(0) && v.size(0) == q.size(0) && q.size(-1) > 0 &&
           k.size(-1) == q.size(-1) && v.size(-2) == k.size(-2);
  };
  if (!fits()) {
    fail(
        "{}: expected q [N, heads, queries, width], and k and v [N, key heads, keys, width] with "
        "key heads that divide the heads; got {}, {} and {}",
        attention_op, to_string(q.shape()), to_string(k.shape()), to_string(v.shape()));
  }
  const Operand mask{"the mask", options.mask, /*optional=*/true};
  check_same_device(attention_op, queries, mask);
  if (options.mask.dtype() != DType::boolean) check_operands(attention_op, {queries, mask});
  if (options.first_query < 0 || !std::isfinite(options.scale.value_or(1))) {
    fail("{}: first_query must not be negative, and the scale must be finite", attention_op);
  }
}

Tensor expanded_mask(const Tensor& mask, const Var& q, const Var& k) {
  if (!mask.defined()) return mask;
  Shape scores = q.shape();
  scores[q.dim() - 1] = k.size(-2);
  // A padding mask has a dimension for the heads, whether or not the queries have.
  const bool adds_heads = q.dim() == 3 && mask.dim() < 4;
  if (q.dim() == 3 && !adds_heads) scores.insert(1, 1);
  if (broadcast_shapes(attention_op, mask.shape(), scores) != scores) {
    fail("{}: the mask {} does not broadcast to the scores {}", attention_op,
         to_string(mask.shape()), to_string(scores));
  }
  const Var expanded = expand(mask, scores);
  return (adds_heads ? unsqueeze(expanded, 1) : expanded).value();
}

Var attend_with_heads(const Var& q, const Var& k, const Var& v, const Tensor& mask,
                      const AttentionOptions& options) {
  const TensorOptions like = q.value().options();
  const std::int64_t keys = k.size(2);
  const double scale = options.scale.value_or(1 / std::sqrt(double(q.size(3))));
  const DropoutDraw draw =
      draw_dropout(attention_op, q.value(), options.dropout_p, options.stream, options.dropout);
  const kernels::Attention forward{
      .out = empty_heads({q.size(0), q.size(1), q.size(2), v.size(3)}, like),
      .logsumexp = Tensor::empty({q.size(0), q.size(1), q.size(2)}, like),
      .problem = {.q = with_rows_in_runs(q.value()),
                  .k = with_rows_in_runs(k.value()),
                  .v = with_rows_in_runs(v.value()),
                  .mask = mask,
                  .diagonal = options.causal ? std::min(options.first_query, keys) : keys,
                  .scale = scale,
                  .dropout_key = draw.key,
                  .threshold = draw.threshold,
                  .kept_scale = draw.scale,
                  .first_row = options.dropout.first_row}};
  const bool is_empty = forward.out.numel() == 0 || keys == 0;
  is_empty ? fill(forward.out, 0) : launch(like.device, forward);

  const auto backward = [forward, is_empty](const Tensor& dy, Gradients inputs) {
    const auto like_input = [&](const Tensor& x) {
      return is_empty ? zeros(x.shape(), x.options()) : empty_heads(x.shape(), x.options());
    };
    const kernels::AttentionGradient gradient{.dq = like_input(forward.problem.q),
                                              .dk = like_input(forward.problem.k),
                                              .dv = like_input(forward.problem.v),
                                              .dout = with_rows_in_runs(dy),
                                              .forward = forward};
    if (!is_empty) launch(dy.device(), gradient);
    inputs[0].add(gradient.dq);
    inputs[1].add(gradient.dk);
    inputs[2].add(gradient.dv);
  };
  const Var constant = mask;
  return record({attention_op,
                 {{"causal", options.causal ? 1 : 0},
                  {"first_query", options.first_query},
                  {"scale", scale}}},
                forward.out, {q, k, v, constant}, backward);
}

}  // namespace

Var scaled_dot_product_attention(const Var& q, const Var& k, const Var& v,
                                 const AttentionOptions& options) {
  check_attention(q, k, v, options);
  const Tensor mask = expanded_mask(options.mask, q, k);
  if (q.dim() == 4) return attend_with_heads(q, k, v, mask, options);
  return squeeze(
      attend_with_heads(unsqueeze(q, 1), unsqueeze(k, 1), unsqueeze(v, 1), mask, options), 1);
}

Tensor padding_mask(const Tensor& lengths, std::int64_t keys) {
  if (lengths.dim() != 1 || keys < 0) {
    fail("padding_mask: expected lengths [N] and a number of keys, got {} and {}",
         to_string(lengths.shape()), keys);
  }
  const Tensor known = checked_indices("padding_mask", {"the lengths", lengths}, keys + 1);
  return (Var(arange(keys, known.device())) < Var(known.view({known.numel(), 1, 1, 1}))).value();
}

Var rotary(const Var& x, const Tensor& cos, const Tensor& sin) {
  constexpr std::string_view op = "rotary";
  check_operands(op, {{"the input", x.value()}, {"the cosines", cos}, {"the sines", sin}});
  if (x.dim() != 4 || x.size(3) % 2 != 0) {
    fail("{}: expected [N, heads, L, width] with an even width, got {}", op, to_string(x.shape()));
  }
  check_shape(op, {"cosines", cos}, {x.size(2), x.size(3) / 2});
  check_shape(op, {"sines", sin}, cos.shape());
  const auto turn = [cos = contiguous(cos), sin = contiguous(sin)](const Tensor& from, bool back) {
    Tensor to = empty_heads(from.shape(), from.options());
    if (to.numel() > 0) {
      launch(to.device(), kernels::Rotary{to, with_rows_in_runs(from), cos, sin, back});
    }
    return to;
  };
  return record(op, turn(x.value(), false), Vars{x, cos, sin},
                [turn](const Tensor& dy, Gradients inputs) { inputs[0].add(turn(dy, true)); });
}

}  // namespace reel
