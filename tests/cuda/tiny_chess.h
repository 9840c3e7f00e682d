#pragma once

#include <vector>

#include "reel/autograd/tape.h"
#include "reel/chess/encoding.h"
#include "reel/chess/training.h"
#include "reel/kernels/tensors.h"

namespace reel::testing {

/// chess-small's layers and loss, with few channels.
struct TinyChess {
  explicit TinyChess(TensorOptions options)
      : network(chess::make_network(
            "turned[conv(4, padding=1, bias=false) batchnorm relu sight(2, jumps=true) "
            "residual[conv(4, padding=1, bias=false) batchnorm boardmax] "
            "relu movehead(gain=2)]",
            chess::Planes::full, {.seed = 1, .dtype = options.dtype, .device = options.device})) {}

  /// Three positions of a random game, on the model's device.
  Batch batch(std::int64_t number) const {
    const Batch rows = data.batch(std::vector<std::int64_t>{number, number + 20, number + 40});
    const auto move = [&](const Tensor& tensor) {
      return cast(tensor.to(network.model.device()), network.model.dtype());
    };
    return {move(rows.x), move(rows.y)};
  }

  /// Returns the loss, still on the device.
  Tensor step(nn::Optimizer& optimizer, const Batch& rows) const {
    Tape tape;
    const Var value = loss(network.model.logits(rows.x), rows.y);
    tape.backward(value);
    optimizer.step();
    return value.value();
  }

  chess::Network network;
  chess::LegalMoveDataset data{chess::random_positions(60, 1), chess::Planes::full};
  Loss loss = chess::legal_move_loss("bce+cross-entropy");
};

}  // namespace reel::testing
