#include "reel/nn/replayable.h"

#include <algorithm>
#include <array>

#include "reel/nn/layers.h"
#include "reel/nn/recurrent.h"
#include "reel/nn/transformer.h"

#include "store.h"
#include "wrappers.h"

namespace reel::nn {
namespace {

template <class... Types>
bool is_one_of(const Layer& layer) {
  return ((layer.target<Types>() != nullptr) || ...);
}

}  // namespace

Layer replayable(Layer layer) { return Replayable{std::move(layer)}; }

bool is_replayable(const Layer& layer) {
  if (const auto* sequence = layer.target<Sequential>()) {
    return std::ranges::all_of(sequence->layers,
                               [](const Layer& each) { return is_replayable(each); });
  }
  using Function = Var (*)(const Var&);
  if (const auto* function = layer.target<Function>()) {
    constexpr auto built_in = std::to_array<Function>(
        {relu, sigmoid, logsigmoid, tanh, silu, gelu, gelu_tanh, global_avg_pool, global_max_pool});
    return std::ranges::count(built_in, *function) > 0;
  }
  if (const auto* mlp = layer.target<FeedForward>()) return is_replayable(mlp->activation);
  if (const auto* block = layer.target<TransformerBlock>()) return is_replayable(block->mlp);
  return is_one_of<Replayable, Linear, Conv1d, Conv2d, ConvTranspose, GroupNorm, BatchNorm,
                   LayerNorm, RmsNorm, Dropout, Embedding, Positions, SelfAttention, SwiGlu, Lstm,
                   Gru, std::identity>(layer);
}

bool is_replayable(const Model& model) { return store_of(model)->replayable; }

}  // namespace reel::nn
