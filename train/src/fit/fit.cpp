#include "reel/train/fit.h"

#include "fit/loop.h"

namespace reel {

FitResult fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, Batches batches,
              const FitOptions& options) {
  if (options.parallel.ranks.rank() > 0) {
    FitOptions silent = options;
    silent.checkpoint = {.settings = options.checkpoint.settings};
    silent.observer = nullptr;
    silent.show_progress = false;
    return TrainingLoop(model, optimizer, loss, std::move(batches), silent).run();
  }
  TrainingLoop loop(model, optimizer, loss, std::move(batches), options);
  if (options.observer == nullptr) return loop.run();
  try {
    return loop.run();
  } catch (...) {
    try {
      options.observer->flush();  // the way to a divergence is worth seeing
    } catch (...) {               // NOLINT(bugprone-empty-catch): the first error tells the cause
    }
    throw;
  }
}

std::string_view to_string(StopReason reason) {
  switch (reason) {
    case StopReason::stop_after: return "stop_after";
    case StopReason::time_limit: return "time_limit";
    case StopReason::early_stopping: return "early_stopping";
    case StopReason::interrupted: return "interrupted";
    default: return "finished";
  }
}

FitResult fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Dataset& data,
              const FitOptions& options) {
  return fit(model, optimizer, loss, batches_of(data, model, options), options);
}

FitResult fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Batch& batch,
              const FitOptions& options) {
  return fit(model, optimizer, loss, batches_of(batch, model, options), options);
}

}  // namespace reel
