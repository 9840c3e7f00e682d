#include "reel/train/job.h"

#include <algorithm>

#include "reel/core/fail.h"
#include "reel/train/memory.h"
#include "reel/train/validation_options.h"

#include "fit/batches.h"

namespace reel {
namespace {

constexpr std::int64_t most_fake_batches = 1000;

// The job and the loss must outlive the result.
FitOptions with_evaluation(const TrainingJob& job, const Loss& loss) {
  FitOptions options = job.options;
  const bool holds_rows_out = job.validation || job.test;
  if (job.train && job.version > 1 && (holds_rows_out || !options.evaluate)) {
    watch_validation(options, job.validation != nullptr);
  }
  if (!holds_rows_out) return options;
  const std::int64_t at_once =
      std::min(rows_at_once(options) * workers_of(options.parallel), options.batch_size);
  const EvaluateOptions evaluation{.batch_size = at_once,
                                   .classification = job.classification,
                                   .parallel = options.parallel,
                                   .replay = options.replay != false};
  options.evaluate = [&job, &loss, evaluation](const nn::Model& model) {
    const auto scores_on = [&](const std::shared_ptr<const Dataset>& rows) {
      return rows ? job.evaluate(model, loss, *rows, evaluation) : Scores();
    };
    Scores scores;
    for (const auto& [name, score] : scores_on(job.validation)) {
      scores[validation_twin(name)] = score;
    }
    scores.merge(scores_on(job.test));
    return scores;
  };
  return options;
}

Batches batches_of(const TrainingJob& job, const nn::Model& model) {
  const FitOptions& options = job.options;
  if (job.train) return batches_of(*job.train, model, options);
  if (options.fake_batches < 1 || options.fake_batches > most_fake_batches) {
    fail("fake_batches must be from 1 to {}, got {}", most_fake_batches, options.fake_batches);
  }
  if (job.make_batch) {
    return batches_of(job.make_batch(options.fake_batches * options.batch_size, model.device()),
                      model, options, options.fake_batches);
  }
  Shape shape = job.fake.sample;
  shape.insert(0, options.batch_size);
  return fake_batches(
      shape, {job.fake.classes, job.fake.outputs, options.seed, model.device(), job.fake.density},
      options);
}

}  // namespace

FitResult train(nn::Model& model, const TrainingJob& job) {
  nn::Optimizer optimizer = job.make_optimizer(model);
  const Loss loss = job.make_loss(model);
  FitOptions options = with_evaluation(job, loss);
  if (job.train && job.version > 1) {
    options.checkpoint.settings[data_version_setting] = std::to_string(job.version);
  }
  return fit(model, optimizer, loss, batches_of(job, model), options);
}

void rehearse(const TrainingJob& job, Device device) {
  nn::Model model = job.make_model(device);
  {
    nn::Optimizer optimizer = job.make_optimizer(model);
    const Loss loss = job.make_loss(model);
    const FitOptions options = with_evaluation(job, loss);
    if (job.train) {
      rehearse_fit(model, optimizer, loss, *job.train, job.train->size(), options);
    } else {
      rehearse_fit(model, optimizer, loss, batches_of(job, model), options);
    }
  }
  if (job.rehearse_afterwards) job.rehearse_afterwards(model);
}

std::int64_t peak_bytes(const TrainingJob& job, Device device) {
  return peak_bytes(device, [&](Device twin) { rehearse(job, twin); });
}

}  // namespace reel
