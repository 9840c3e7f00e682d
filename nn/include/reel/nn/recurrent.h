// torch.nn.LSTM and GRU, with batch_first.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "reel/autograd/sequence.h"
#include "reel/nn/scope.h"

namespace reel::nn {

/// What Lstm and Gru share.
class RecurrentStack {
 public:
  struct Options {
    std::int64_t layers = 1;
    bool bidirectional = false;
    double dropout = 0;  ///< between the layers
    bool bias = true;
  };

  /// From x [N, L, in] to [N, L, directions * width]. A state is [layers * directions, N, width].
  /// `lengths`, int64 [N], takes the place of a packed sequence.
  Recurrent run(const Var& x, const RecurrentState& state = {}, const Tensor& lengths = {}) const;
  /// The output alone. In a Decoding it goes on from the state that it left there.
  Var operator()(const Var& x) const;

 protected:
  RecurrentStack(const Scope& scope, bool is_lstm, std::int64_t in, std::int64_t width,
                 const Options& options);

 private:
  Scope scope_;
  bool is_lstm_;
  std::int64_t directions_;
  std::vector<std::array<Parameter, 4>> weights_;  // as in RecurrentWeights
  std::vector<Layer> dropouts_;                    // before each layer
};

/// Long short-term memory. PyTorch: nn.LSTM(batch_first=True)
struct Lstm : RecurrentStack {
  Lstm(const Scope& scope, std::int64_t in, std::int64_t width, const Options& options = {})
      : RecurrentStack(scope, /*is_lstm=*/true, in, width, options) {}
};

/// Gated recurrent units. PyTorch: nn.GRU(batch_first=True)
struct Gru : RecurrentStack {
  Gru(const Scope& scope, std::int64_t in, std::int64_t width, const Options& options = {})
      : RecurrentStack(scope, /*is_lstm=*/false, in, width, options) {}
};

}  // namespace reel::nn
