#include <algorithm>
#include <memory>

#include "reel/batch/search.h"
#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/core/stopwatch.h"
#include "reel/data/borrow.h"
#include "reel/data/resized.h"
#include "reel/train/checkpoint.h"
#include "reel/train/fit_fields.h"
#include "reel/train/supervised.h"

namespace reel {
namespace {

constexpr std::int64_t least_warm_steps = 2;
constexpr std::int64_t endless_steps = 1'000'000'000'000;

// A run of steps and nothing else, which ends once its warm ones have taken `seconds`.
FitOptions for_timing(FitOptions run, std::int64_t batch_size, double seconds) {
  const auto has_run_enough = [seconds, steps = std::int64_t{0}, warm = Stopwatch()]() mutable {
    if (++steps == 1) warm.restart();
    return steps > least_warm_steps && warm.seconds() >= seconds;
  };
  FitOptions timing{.batch_size = batch_size,
                    .steps = endless_steps,
                    .interrupted = has_run_enough,
                    .replay = run.replay,
                    .seed = run.seed,
                    .loading = run.loading};
  for_each_field(run, [&]<class T>(const FitField& field, T value) {
    if (field.effect == FitField::Effect::step)
      std::get<FitField::Place<T>>(field.place)(timing) = value;
  });
  return timing;
}

// Two whole batches and the short one take the memory of a whole evaluation, unless a GPU keeps
// all the rows.
void shorten(std::shared_ptr<const Dataset>& data, std::int64_t batch_size, Device device) {
  if (!data || (device.is_cuda() && data->in_memory())) return;
  const std::int64_t rows = data->size();
  data = std::make_shared<ResizedDataset>(data, std::min(rows, 2 * batch_size + rows % batch_size));
}

void rehearse_at(TrainingJob job, Device device, std::int64_t batch_size, std::int64_t part) {
  job.options.batch_size = batch_size;
  job.options.micro_batch_size = part;
  job.options.observer = nullptr;
  shorten(job.validation, rows_at_once(job.options), device);
  shorten(job.test, rows_at_once(job.options), device);
  rehearse(job, device);
}

double time_step(TrainingJob job, Device device, std::int64_t batch_size, double seconds) {
  // Each of several ranks times its share, alone.
  const std::int64_t share = ceil_div(batch_size, job.options.parallel.ranks.size());
  job.options = for_timing(job.options, share, seconds);
  job.validation = job.test = nullptr;
  if (job.train) {  // a short last batch would pass for a fast step
    job.train = std::make_shared<ResizedDataset>(job.train, job.train->size() / share * share);
  }
  job.make_optimizer = [make = job.make_optimizer](const nn::Model& model) {
    nn::Optimizer optimizer = make(model);
    optimizer.set_lr(0);  // no size may diverge
    return optimizer;
  };
  nn::Model model = job.make_model(device);
  return train(model, job).step_ms;
}

}  // namespace

BatchJob batch_job(const TrainingJob& job) {
  const auto whole = [job](Device device, std::int64_t batch_size) {
    rehearse_at(job, device, batch_size, job.options.micro_batch_size);
  };
  return {whole, std::bind_front(rehearse_at, job), std::bind_front(time_step, job),
          job.train ? job.train->size() : 0};
}

BatchJob batch_job(const Recipe& recipe, const TrainingData& data, const nn::Vocabulary& words) {
  return batch_job(training_job(recipe, data, words));
}

BatchJob batch_job(const std::function<nn::Model(Device)>& make_model,
                   const std::function<nn::Optimizer(const nn::Model&)>& make_optimizer,
                   const Loss& loss, const Dataset& data, const FitOptions& options) {
  if (data.size() == 0) fail("batch_job: the data set has no rows");
  return batch_job({make_model, make_optimizer, [loss](const nn::Model&) { return loss; }, options,
                    borrow(data)});
}

std::int64_t batch_size_of_checkpoint(const std::filesystem::path& file) {
  try {
    return Checkpoint::read(file).count("settings.batch_size");
  } catch (const Error& error) {
    fail("cannot resume from {}: {}", file.string(), error.what());
  }
}

}  // namespace reel
