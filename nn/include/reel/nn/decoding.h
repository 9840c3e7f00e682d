#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "reel/nn/model.h"

namespace reel::nn {

/// Runs a causal model over a sequence a few positions at a time, in evaluation mode. Attention
/// keeps its keys and values here (a key-value cache), and a recurrent layer its state. A layer of
/// your own that mixes positions finds it by Scope::decoding().
class Decoding {
 public:
  /// The model must outlive it.
  explicit Decoding(const Model& model) : model_(&model) {}

  /// Takes the next positions x [N, L, ...], and gives the logits [N, ...] of the last.
  Var next(const Var& x);
  /// Those that earlier calls took.
  std::int64_t position() const { return position_; }

  /// For a layer, once in each of its calls: what it left here the last time. Empty at first.
  std::vector<Tensor>& kept();

 private:
  const Model* model_;
  std::int64_t position_ = 0;
  std::deque<std::vector<Tensor>> kept_;  // in the order of the calls
  std::size_t calls_ = 0;
};

}  // namespace reel::nn
