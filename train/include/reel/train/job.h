// A run of training, stated once for training itself, its dry run and the batch-size search.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "reel/data/training_data.h"
#include "reel/train/fit.h"

namespace reel {

/// A batch of fake_batch's numbers, of which each rank makes only its own rows.
struct FakeRows {
  Shape sample;
  std::int64_t classes = 0, outputs = 1;
  double density = 0;
};

/// All that a run is made of. The makers may be called many times, on real and dry-run devices.
struct TrainingJob {
  std::function<nn::Model(Device)> make_model;
  std::function<nn::Optimizer(const nn::Model&)> make_optimizer;
  std::function<Loss(const nn::Model&)> make_loss;
  FitOptions options;

  /// Any may be null. Only the validation rows choose.
  std::shared_ptr<const Dataset> train, validation, test;
  /// Without `train`, the steps take options.fake_batches in turn: what `make_batch` gives, or else
  /// `fake`.
  std::function<Batch(std::int64_t rows, Device)> make_batch;
  FakeRows fake;
  /// The rules by which the data was split; see data_version_for.
  int version = data_version;

  /// Scores held-out rows as "test_loss" and the like. For validation rows they are renamed.
  std::function<Scores(const nn::Model&, const Loss&, const Dataset&, const EvaluateOptions&)>
      evaluate = reel::evaluate;
  bool classification = true;
  /// Takes the memory of whatever the program does with the model after training.
  std::function<void(nn::Model&)> rehearse_afterwards;
};

/// Fits the model, and evaluates it on the validation and test rows as it goes.
FitResult train(nn::Model& model, const TrainingJob& job);

/// rehearse_fit for the job, with a model of its own.
void rehearse(const TrainingJob& job, Device device);
/// The memory that the job would take on `device`, from a dry run.
std::int64_t peak_bytes(const TrainingJob& job, Device device = {});

}  // namespace reel
