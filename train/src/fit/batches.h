#pragma once

#include <cstdint>
#include <functional>

#include "reel/train/checkpoint.h"
#include "reel/train/fit.h"

namespace reel {

/// The data, as training sees it.
struct Batches {
  std::int64_t per_epoch;
  /// This rank's rows for the step that follows `done` earlier ones, on the model's device.
  std::function<Batch(std::int64_t done)> after;
  /// What a resumed run may not change. It reads data, so only a run with checkpoints or several
  /// ranks asks.
  std::function<Texts()> settings;

  // For a process alone on a GPU.

  /// Of most batches, and of an epoch's last.
  std::int64_t rows, last_rows;
  /// Whether after(done) can be part of a graph, because the device selects the batch by itself. If
  /// so, that call or a replay of it must follow.
  std::function<bool(std::int64_t done)> seek;

  std::int64_t rows_after(std::int64_t done) const {
    return done % per_epoch == per_epoch - 1 ? last_rows : rows;
  }
};

/// `data` must outlive the result.
Batches batches_of(const Dataset& data, const nn::Model& model, const FitOptions& options);
/// The same batch at every step, or `parts` equal parts of it in turn.
Batches batches_of(const Batch& batch, const nn::Model& model, const FitOptions& options,
                   std::int64_t parts = 1);
/// The same with options.fake_batches of fake_batch(shape, fake), of which each rank makes only its
/// own rows.
Batches fake_batches(const Shape& shape, const FakeOptions& fake, const FitOptions& options);

// As the public functions of these names.
FitResult fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, Batches batches,
              const FitOptions& options);
/// `last_is_odd` tells whether an epoch's last batch has a size of its own.
void rehearse_fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss,
                  const Batches& batches, const FitOptions& options, bool last_is_odd = false);

}  // namespace reel
