// softmax(scale q k' + mask) v, a tile at a time as in FlashAttention (Dao and others, 2022): the
// scores are never stored, and the gradient makes them again from one number for each query.
// Tensors are [batch, heads, rows, width] with any strides, but 1 along the width. None is empty.
#pragma once

#include <cstdint>
#include <limits>

#include "reel/core/integers.h"
#include "reel/core/philox.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

struct AttentionProblem {
  Tensor q, k, v;  // neighbouring heads of q share one of k and v
  /// [batch, heads, queries, keys] with any strides, or undefined. It is added to the scores or, if
  /// boolean, says which count.
  Tensor mask;
  /// Query i sees the keys up to i + diagonal.
  std::int64_t diagonal;
  double scale;

  Tensor dropout_key;  // one int64; undefined for no dropout
  std::uint32_t threshold;
  double kept_scale;
  std::int64_t first_row;  // of the batch, in the whole one
};

/// A query that sees no key gets zeros, and a logsumexp of +infinity.
struct Attention {
  Tensor out;
  Tensor logsumexp;  // written: [batch, heads, queries], contiguous
  AttentionProblem problem;
};
bool rounds(const Cpu&, const Attention&);
void run(const Cpu&, const Attention&);
void run(const Cuda&, const Attention&);
std::int64_t workspace_bytes(const Cpu&, const Attention&);

struct AttentionGradient {
  Tensor dq, dk, dv, dout;
  Attention forward;
};
void run(const Cpu&, const AttentionGradient&);
void run(const Cuda&, const AttentionGradient&);
std::int64_t workspace_bytes(const Cpu&, const AttentionGradient&);
std::int64_t workspace_bytes(const Cuda&, const AttentionGradient&);

/// One head's matrix.
template <class T>
struct HeadRows {
  T* data;
  std::int64_t rows, width, stride;

  REEL_HOST_DEVICE T* operator[](std::int64_t row) const { return data + row * stride; }
};

template <class T>
struct Heads {
  explicit Heads(const Tensor& tensor)
      : first{tensor.data<T>(), tensor.size(2), tensor.size(3), tensor.stride(2)},
        batch_stride(tensor.stride(0)),
        head_stride(tensor.stride(1)) {}

  REEL_HOST_DEVICE HeadRows<T> at(std::int64_t batch, std::int64_t head) const {
    return {first.data + batch * batch_stride + head * head_stride, first.rows, first.width,
            first.stride};
  }

  HeadRows<T> first;
  std::int64_t batch_stride, head_stride;
};

/// An Attention as both back ends see it.
template <class T>
struct AttentionView {
  static constexpr T hidden = -std::numeric_limits<T>::infinity();
  static constexpr int keys_per_draw = 4;

  explicit AttentionView(const Attention& kernel) : AttentionView(kernel, kernel.problem) {}
  AttentionView(const Attention& kernel, const AttentionProblem& p)
      : q(p.q),
        k(p.k),
        v(p.v),
        out(kernel.out),
        logsumexp(kernel.logsumexp.data<T>()),
        batches(p.q.size(0)),
        heads(p.q.size(1)),
        group(heads / p.k.size(1)),
        queries(p.q.size(2)),
        keys(p.k.size(2)),
        diagonal(p.diagonal),
        mask(p.mask.raw_data()),
        dropout_key(p.dropout_key.data<std::int64_t>()),
        first_row(p.first_row),
        threshold(p.threshold),
        is_boolean(p.mask.dtype() == DType::boolean),
        scale(T(p.scale)),
        kept_scale(T(p.kept_scale)) {
    for (int d = 0; mask != nullptr && d < 4; ++d) mask_strides[d] = p.mask.stride(d);
  }

  /// The keys that the queries before `end` see lie before this.
  REEL_HOST_DEVICE std::int64_t keys_seen(std::int64_t end) const {
    return end + diagonal < keys ? end + diagonal : keys;
  }
  REEL_HOST_DEVICE std::int64_t place(std::int64_t batch, std::int64_t head,
                                      std::int64_t query) const {
    return (batch * heads + head) * queries + query;
  }
  /// With the mask, which must exist.
  REEL_HOST_DEVICE T masked(T score, std::int64_t batch, std::int64_t head, std::int64_t query,
                            std::int64_t key) const {
    const std::int64_t at = batch * mask_strides[0] + head * mask_strides[1] +
                            query * mask_strides[2] + key * mask_strides[3];
    if (!is_boolean) return score + static_cast<const T*>(mask)[at];
    return static_cast<const std::uint8_t*>(mask)[at] != 0 ? score : T(hidden);
  }
  /// The random words of the keys_per_draw keys around `key`.
  REEL_HOST_DEVICE auto draw(std::int64_t batch, std::int64_t head, std::int64_t query,
                             std::int64_t key) const {
    const auto row = static_cast<std::uint64_t>(place(first_row + batch, head, query));
    return philox(*dropout_key, row * ceil_div(keys, keys_per_draw) + key / keys_per_draw);
  }
  REEL_HOST_DEVICE T kept(std::uint32_t word) const {
    return word >= threshold ? kept_scale : T(0);
  }

  /// What to take from the scores of a row whose largest so far is `top`.
  REEL_HOST_DEVICE static T shift_for(T top) { return top == hidden ? T(0) : top; }

  Heads<T> q, k, v, out;
  T* logsumexp;
  std::int64_t batches, heads, group, queries, keys, diagonal;
  const void* mask;
  std::int64_t mask_strides[4] = {};
  const std::int64_t* dropout_key;
  std::int64_t first_row;
  std::uint32_t threshold, is_boolean;  // no padding, since a replay compares the bytes
  T scale, kept_scale;
};

}  // namespace reel::kernels
