#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "reel/data/dataset.h"
#include "reel/train/evaluate.h"

namespace reel {

/// Runs a step of a loop as one CUDA graph. On the CPU it just calls the step.
///
///     Replay step([&](const Batch& batch) {
///       Tape tape;
///       const Var loss = cross_entropy(model(batch.x), batch.y);
///       tape.backward(loss);
///       optimizer.step();
///       return loss.value();
///     });
///     for (const Batch& batch : loader) step(batch);
///
/// The first call warms up and the second is captured. Later ones launch the graph and do not call
/// the function, with the bits that it would give: dropout, the schedule and the optimizer's counts
/// all move on. A step that a graph cannot stand for runs plainly, and why_plain() tells why.
///
/// The function's own host code is not repeated, so its branches and numbers stay as captured. Keep
/// a value that changes in a tensor, and fill() that between steps.
///
/// PyTorch: torch.cuda.graph
class Replay {
 public:
  /// The step may return an undefined tensor.
  explicit Replay(std::function<Tensor(const Batch&)> step);
  Replay(Replay&&) noexcept;
  Replay& operator=(Replay&&) noexcept;
  ~Replay();

  /// Takes one step, and returns its result. It does not wait for the device.
  Tensor operator()(const Batch& batch);

  /// Why the last step did not run as a graph; empty if it did.
  std::string_view why_plain() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace reel
