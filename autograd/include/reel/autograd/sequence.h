// The ops of transformers and recurrent networks. The batch comes first.
#pragma once

#include <cstdint>
#include <optional>

#include "reel/autograd/functional.h"

namespace reel {

/// For scaled_dot_product_attention.
struct AttentionOptions {
  /// It broadcasts to [N, heads, queries, keys]. A boolean one is true where a query may see a key;
  /// one of floats is added to the scores.
  Tensor mask = {};
  /// Query i sees only the keys up to first_query + i. It goes together with any mask.
  bool causal = false;
  /// Where the queries stand among the keys, as behind a key-value cache.
  std::int64_t first_query = 0;
  /// By default 1 / sqrt(width).
  std::optional<double> scale = {};
  /// Of the probabilities, as dropout(x, dropout_p, stream, dropout) would have it.
  double dropout_p = 0;
  RandomStream stream = RandomStream(0);
  DropoutOptions dropout = {};
};
/// softmax(scale q k' + mask) v, in memory that is linear in the lengths. q is [N, heads, queries,
/// width], k is [N, key heads, keys, width] and v likewise with any width; or all three lack the
/// heads. Neighbouring heads share a key head (grouped-query attention). A query that sees no key
/// gives zeros. The mask gets no gradient. PyTorch: F.*
Var scaled_dot_product_attention(const Var& q, const Var& k, const Var& v,
                                 const AttentionOptions& options = {});

/// Boolean [N, 1, 1, keys], for attention to only the first lengths[n] keys. `lengths` is int64.
Tensor padding_mask(const Tensor& lengths, std::int64_t keys);

/// Rotary positions, as Llama's: in x [N, heads, L, width], each pair (j, j + width / 2) is turned
/// by an angle, whose cosines and sines are [L, width / 2].
Var rotary(const Var& x, const Tensor& cos, const Tensor& sin);

/// As in torch.nn.LSTM and GRU: [gates * width, in], [gates * width, width], and [gates * width] or
/// undefined.
struct RecurrentWeights {
  Var weight_ih, weight_hh, bias_ih = {}, bias_hh = {};
};
/// A GRU has no `c`. As a first state, an undefined one stands for zeros.
struct RecurrentState {
  Var h = {}, c = {};
};
/// For lstm and gru.
struct RecurrentOptions {
  RecurrentState state = {};  ///< [N, width]
  /// int64 [N]. Steps from a row's length on are padding: they change no state, and give zeros.
  Tensor lengths = {};
  /// From each row's last step to its first.
  bool reverse = false;
};
/// The hidden state after each step, and the last state.
struct Recurrent {
  Var output;
  RecurrentState state;
};
/// One layer in one direction, from x [N, L, in] to [N, L, width]. PyTorch: one layer of nn.LSTM or
/// nn.GRU
Recurrent lstm(const Var& x, const RecurrentWeights& weights, const RecurrentOptions& options = {});
Recurrent gru(const Var& x, const RecurrentWeights& weights, const RecurrentOptions& options = {});

}  // namespace reel
