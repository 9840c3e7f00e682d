#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "reel/nn/model.h"
#include "reel/train/evaluate.h"

namespace reel {

class Observer;

/// A learning-rate schedule in a run's own terms, which fit turns into steps. A setting that the
/// kind has no use for is ignored.
struct ScheduleOptions {
  enum class Kind : std::uint8_t { constant, linear, cosine, step, one_cycle, plateau };

  Kind kind = Kind::constant;
  /// The share of the run over which the rate rises. For one_cycle, 0 means 0.3.
  double warmup = 0;
  /// Where linear and cosine end, and the least that plateau goes down to.
  double min_lr = 0;
  /// What step and plateau multiply the rate by.
  double factor = 0.1;
  /// The epochs between the drops of step; 0 means a third of the run.
  double step_epochs = 0;
  /// The evaluations without improvement that plateau puts up with.
  std::int64_t patience = 10;
  /// Whether one_cycle also sets the momentum, as in PyTorch.
  bool cycle_momentum = true;
};

/// The score that early stopping and the plateau schedule watch.
struct Monitor {
  /// One of the scores, or "train_loss". Empty means "validation_loss" if the evaluation gives
  /// that, else "test_loss", and without an evaluation "train_loss".
  std::string score;
  /// Whether a higher score is better.
  bool maximize = false;
};

/// As in LoaderOptions: these change speed and memory, never a result.
struct LoadingOptions {
  std::optional<int> workers = {};
  int prefetch = 2;
  std::optional<std::int64_t> resident_bytes = {};
};

/// Where and when fit saves its state, and whether it resumes.
struct CheckpointOptions {
  /// Written whenever the run ends without an error. Empty means no checkpoints.
  std::filesystem::path file;
  /// Also after every so many steps, in the background, from a second copy of the state. With 0
  /// there is no copy, and training pauses for a checkpoint every ten minutes.
  std::int64_t every = 0;
  /// Continues from the file, if it exists. Without this, an existing file is an error.
  bool resume = false;
  /// What a resumed run must share with the first, beyond what fit can see for itself: the model's
  /// description, the name of the loss, the test data's fingerprint.
  std::map<std::string, std::string> settings;
};

/// All that fit needs beside the model, optimizer, loss and data.
struct FitOptions {
  std::int64_t batch_size = 64;
  /// The most rows that go through the model at once; 0 means the whole batch. A larger batch is
  /// cut into even parts, whose gradients add up to the whole's.
  std::int64_t micro_batch_size = 0;
  /// The length of the run and of its schedule: `steps` unless that is 0, else `epochs`.
  std::int64_t epochs = 1;
  std::int64_t steps = 0;
  /// Replaces the optimizer's schedule, unless it is constant without a warm-up.
  ScheduleOptions schedule;
  /// Limits for nn::clip_grad_value and then nn::clip_grad_norm; 0 means none.
  double clip_value = 0;
  double clip_norm = 0;

  /// These end the run early and leave the schedule as it is; 0 means never.
  double stop_after_epochs = 0;
  double time_limit_seconds = 0;
  /// Asked after each step; true ends the run at once. See StopOnSignal.
  std::function<bool()> interrupted;

  /// Whether a GPU replays warm steps as one CUDA graph, without calling the layers or the loss. By
  /// default it does if they are all reel's own or replayable(). True vouches for any; see Replay.
  std::optional<bool> replay = {};

  bool shuffle = true;
  std::uint64_t seed = 0;
  LoadingOptions loading;

  /// Called in evaluation mode after each epoch, every `evaluate_every` steps, and at the end.
  std::function<Scores(const nn::Model&)> evaluate;
  std::int64_t evaluate_every = 0;
  Monitor monitor;
  /// Early stopping: the run ends after so many evaluations in a row without a better score, and
  /// the model is left with its best weights. 0 means never.
  std::int64_t patience = 0;

  CheckpointOptions checkpoint;

  /// Gets "epoch", "lr", "train_loss" and the scores. It is flushed even if the run fails.
  Observer* observer = nullptr;
  /// Steps between records; 0 means 1 at first, and up to 100 as the run goes on. Only records
  /// and checkpoints wait for the device.
  std::int64_t log_every = 0;
  /// On standard error.
  bool show_progress = false;

  /// With several ranks, each calls fit with the same options and data. `batch_size` is then the
  /// global batch, and `micro_batch_size` holds for each rank. Only rank 0 shows progress, feeds
  /// its observer and touches the checkpoint file; its scores count, and any rank may interrupt.
  ParallelOptions parallel = {};

  /// The decay of an exponential moving average of the weights, such as 0.99; 0 means none. It is
  /// the average that is evaluated, and that the model is left with.
  double ema = 0;

  /// Of a TrainingJob without rows: it takes so many batches in turn, so that none is learnt by
  /// heart.
  std::int64_t fake_batches = 1;
};

/// The batch size, or the micro-batch size if that is smaller: a size that suits evaluation too.
std::int64_t rows_at_once(const FitOptions& options);

}  // namespace reel
