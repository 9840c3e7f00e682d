#include "batch/fit_job.h"

#include <algorithm>
#include <memory>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/train/stopwatch.h"
#include "reel/train/supervised.h"

#include "batch/stand_in.h"
#include "fit/checkpoint.h"

namespace reel {
namespace {

constexpr std::int64_t least_warm_steps = 2;
constexpr std::int64_t endless_steps = 1'000'000'000'000;

// A run of steps and nothing else, which ends once its warm ones have taken `seconds`.
FitOptions for_timing(const FitOptions& run, std::int64_t batch_size, double seconds) {
  const auto has_run_enough = [seconds, steps = std::int64_t{0}, warm = Stopwatch()]() mutable {
    if (++steps == 1) warm.restart();
    return steps > least_warm_steps && warm.seconds() >= seconds;
  };
  return {.batch_size = batch_size,
          .micro_batch_size = run.micro_batch_size,
          .steps = endless_steps,
          .clip_value = run.clip_value,
          .clip_norm = run.clip_norm,
          .interrupted = has_run_enough,
          .replay = run.replay,
          .shuffle = run.shuffle,
          .seed = run.seed,
          .loading = run.loading};
}

std::shared_ptr<const Dataset> first_rows(const Dataset& data, std::int64_t rows) {
  return std::make_shared<StandIn>(data, rows);
}

// Two whole batches and the short one take the memory of a whole evaluation, unless a GPU keeps
// all the rows.
std::shared_ptr<const Dataset> shortened(const Dataset& test, std::int64_t batch_size,
                                         Device device) {
  const std::int64_t rows = test.size();
  if (device.is_cuda() && test.in_memory()) return first_rows(test, rows);
  return first_rows(test, std::min(rows, 2 * batch_size + rows % batch_size));
}

Recipe with_options(Recipe recipe, const FitOptions& options) {
  recipe.fit = options;
  return recipe;
}

}  // namespace

BatchJob batch_job(const FitJob& job) {
  const auto in_parts = [job](Device device, std::int64_t batch_size, std::int64_t part) {
    FitOptions options = job.options;
    options.batch_size = batch_size;
    options.micro_batch_size = part;
    options.observer = nullptr;
    job.rehearse(device, options);
  };
  const auto whole = [in_parts, part = job.options.micro_batch_size](Device device,
                                                                     std::int64_t batch_size) {
    in_parts(device, batch_size, part);
  };
  const auto time_step = [job](Device device, std::int64_t batch_size, double seconds) {
    // Each of several ranks times its share, alone.
    const std::int64_t share = ceil_div(batch_size, job.options.parallel.ranks.size());
    // A short last batch would pass for a fast step.
    const std::int64_t rows = job.rows - job.rows % share;
    return job.fit(device, for_timing(job.options, share, seconds), rows).step_ms;
  };
  return {whole, in_parts, time_step, job.rows};
}

BatchJob batch_job(const Recipe& recipe, const TrainingData& data, const nn::Vocabulary& words) {
  FitJob job{.options = recipe.fit, .rows = data.train ? data.train->size() : 0};
  job.rehearse = [=](Device device, const FitOptions& options) {
    TrainingData few = data;
    const std::int64_t part = options.micro_batch_size;
    const std::int64_t rows = part > 0 ? part : options.batch_size;
    if (data.validation) few.validation = shortened(*data.validation, rows, device);
    if (data.test) few.test = shortened(*data.test, rows, device);
    rehearse(with_options(recipe, options), few, device, words);
  };
  job.fit = [=](Device device, const FitOptions& options, std::int64_t rows) {
    Recipe idle = with_options(recipe, options);
    idle.optimizer.lr = 0;
    TrainingData untested = data;
    untested.test = untested.validation = nullptr;
    if (data.train) untested.train = first_rows(*data.train, rows);
    nn::Model model = make_model(idle, untested, {.device = device}, words);
    return train(model, idle, untested);
  };
  return batch_job(job);
}

BatchJob batch_job(const std::function<nn::Model(Device)>& make_model,
                   const std::function<nn::Optimizer(const nn::Model&)>& make_optimizer,
                   const Loss& loss, const Dataset& data, const FitOptions& options) {
  if (data.size() == 0) fail("batch_job: the data set has no rows");
  FitJob job{.options = options, .rows = data.size()};
  job.rehearse = [=, &data](Device device, const FitOptions& sized) {
    nn::Model model = make_model(device);
    nn::Optimizer optimizer = make_optimizer(model);
    rehearse_fit(model, optimizer, loss, data, data.size(), sized);
  };
  job.fit = [=, &data](Device device, const FitOptions& sized, std::int64_t rows) {
    nn::Model model = make_model(device);
    nn::Optimizer optimizer = make_optimizer(model);
    optimizer.set_lr(0);
    return fit(model, optimizer, loss, StandIn(data, rows), sized);
  };
  return batch_job(job);
}

std::int64_t batch_size_of_checkpoint(const std::filesystem::path& file) {
  try {
    return Checkpoint::read(file).count("settings.batch_size");
  } catch (const Error& error) {
    fail("cannot resume from {}: {}", file.string(), error.what());
  }
}

}  // namespace reel
