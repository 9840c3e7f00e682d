#include "reel/train/fit.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/data/loader.h"
#include "reel/train/progress.h"
#include "reel/train/stopwatch.h"

#include "step.h"

namespace reel {
namespace {

constexpr std::int64_t most_steps = 1'000'000'000'000'000;  // exact as a double
constexpr std::int64_t steps_per_epoch_of_one_batch = 100;
constexpr double seconds_between_flushes = 5;

struct Batches {
  std::int64_t per_epoch;
  /// The batch of the step that follows `done` earlier ones, on the model's device.
  std::function<Batch(std::int64_t done)> after;
};

void check(const FitOptions& options) {
  const auto expect_not_negative = [](const char* name, double value) {
    if (value < 0 || std::isnan(value)) fail("fit: {} must be 0 or more, got {}", name, value);
  };
  expect_not_negative("steps", options.steps);
  expect_not_negative("warmup", options.warmup);
  expect_not_negative("stop_after_epochs", options.stop_after_epochs);
  expect_not_negative("time_limit_seconds", options.time_limit_seconds);
  expect_not_negative("evaluate_every", options.evaluate_every);
  expect_not_negative("log_every", options.log_every);
  if (options.warmup > 1) fail("fit: warmup is a share of the run, got {}", options.warmup);
  if (options.steps == 0 && options.epochs < 1) {
    fail("fit: epochs must be 1 or more, got {}", options.epochs);
  }
}

std::int64_t schedule_length(const FitOptions& options, std::int64_t per_epoch) {
  const double length =
      options.steps > 0 ? double(options.steps) : double(options.epochs) * double(per_epoch);
  if (length > most_steps) fail("fit: a run has at most {} steps, got {}", most_steps, length);
  return std::llround(length);
}

std::int64_t last_step(const FitOptions& options, std::int64_t per_epoch) {
  const std::int64_t length = schedule_length(options, per_epoch);
  if (options.stop_after_epochs == 0) return length;
  const double steps = options.stop_after_epochs * double(per_epoch);
  return std::llround(std::clamp(steps, 1.0, double(length)));
}

// About 200 records. A short run gets fewer, so that a wait for the device is shared by several
// steps, but six groups at least, so that their median means something.
std::int64_t steps_between_records(std::int64_t length) {
  const auto fewest = std::clamp<std::int64_t>(length / 6, 1, 10);
  return std::clamp<std::int64_t>(length / 200, fewest, 100);
}

// The first group fills the pool and makes the optimizer's state, so it counts only if it is alone.
double warm_median(std::vector<double> groups) {
  if (groups.size() > 1) groups.erase(groups.begin());
  std::ranges::sort(groups);
  return (groups[(groups.size() - 1) / 2] + groups[groups.size() / 2]) / 2;
}

class Training {
 public:
  Training(nn::Model& model, nn::Optimizer& optimizer, Batches batches, const FitOptions& options)
      : model_(model),
        optimizer_(optimizer),
        batches_(std::move(batches)),
        options_(options),
        length_(schedule_length(options, batches_.per_epoch)),
        last_step_(last_step(options, batches_.per_epoch)),
        log_every_(options.log_every > 0 ? options.log_every : steps_between_records(length_)),
        running_(model.device()),
        progress_({"train", last_step_, "steps", options.show_progress}) {}

  FitResult run(const Loss& loss) {
    const ModeGuard training(model_, true);
    if (options_.decay != Schedule::Decay::constant || options_.warmup > 0) {
      optimizer_.set_schedule(
          {options_.decay, length_, std::llround(options_.warmup * double(length_))});
    }
    group_clock_.restart();
    for (bool done = false; !done;) {
      const double rate = optimizer_.lr();
      train_step(model_, optimizer_, loss, batches_.after(result_.steps), running_);
      progress_.update(++result_.steps);

      done = result_.steps == last_step_ || out_of_time();
      const bool epoch_ends = is_due(batches_.per_epoch);
      const bool evaluates = done || epoch_ends || is_due(options_.evaluate_every);
      if (!evaluates && !is_due(log_every_)) continue;

      end_group(rate);
      if (evaluates && options_.evaluate) evaluate();
      if (epoch_ends) epoch_loss_ = {};
      flush_now_and_then();
      group_clock_.restart();
    }
    if (result_.steps < last_step_) progress_.note("the time limit is reached");
    result_.seconds = clock_.seconds();
    result_.step_ms = warm_median(group_step_ms_);
    return result_;
  }

 private:
  bool is_due(std::int64_t period) const { return period > 0 && result_.steps % period == 0; }
  double epochs_done() const { return double(result_.steps) / double(batches_.per_epoch); }
  bool out_of_time() const {
    return options_.time_limit_seconds > 0 && clock_.seconds() >= options_.time_limit_seconds;
  }

  void record(std::string_view name, double value) const {
    if (options_.observer != nullptr) options_.observer->record(result_.steps, name, value);
  }

  void end_group(double rate) {
    const RunningLoss::Sum group = running_.take();
    group_step_ms_.push_back(1e3 * group_clock_.seconds() / double(result_.steps - group_start_));
    group_start_ = result_.steps;

    epoch_loss_.loss += group.loss;
    epoch_loss_.samples += group.samples;
    result_.train_loss = epoch_loss_.mean();
    result_.samples_seen += group.samples;
    record("epoch", epochs_done());
    record("lr", rate);
    record("train_loss", group.mean());
    progress_.set_detail(fmt::format("loss {:.4g}", group.mean()));
  }

  void evaluate() {
    const ModeGuard evaluation(model_, false);
    const NoGrad no_grad;
    result_.scores = options_.evaluate(model_);
    std::string line = fmt::format("epoch {:.4g}", epochs_done());
    for (const auto& [name, value] : result_.scores) {
      if (!std::isfinite(value)) {
        fail("training diverged: {} is {} after step {}; try a lower learning rate", name, value,
             result_.steps);
      }
      record(name, value);
      line += fmt::format(", {} {:.4g}", name, value);
    }
    progress_.note(line);
  }

  void flush_now_and_then() {
    if (options_.observer == nullptr || since_flush_.seconds() < seconds_between_flushes) return;
    options_.observer->flush();
    since_flush_.restart();
  }

  nn::Model& model_;
  nn::Optimizer& optimizer_;
  Batches batches_;
  const FitOptions& options_;
  std::int64_t length_, last_step_, log_every_;

  RunningLoss running_;
  RunningLoss::Sum epoch_loss_;
  std::int64_t group_start_ = 0;  // a group is the steps between two records
  std::vector<double> group_step_ms_;
  Stopwatch clock_, group_clock_, since_flush_;
  Progress progress_;
  FitResult result_;
};

FitResult fit_batches(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss,
                      const Batches& batches, const FitOptions& options) {
  check(options);
  const auto flush = [&] {
    if (options.observer != nullptr) options.observer->flush();
  };
  FitResult result;
  try {
    result = Training(model, optimizer, batches, options).run(loss);
  } catch (...) {
    flush();  // the way to a divergence is worth seeing
    throw;
  }
  flush();
  return result;
}

}  // namespace

FitResult fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Dataset& data,
              const FitOptions& options) {
  if (data.size() == 0) fail("fit: the data set has no rows");
  const Loader loader(data, {.batch_size = options.batch_size,
                             .shuffle = options.shuffle,
                             .seed = options.seed,
                             .device = model.device(),
                             .merge_single_last_row = needs_two_rows(model)});
  std::optional<Epoch> epoch;
  const auto batch_after = [&](std::int64_t done) {
    const std::int64_t batch = done % loader.size();
    if (!epoch || batch == 0) epoch = loader.epoch(done / loader.size());
    return (*epoch)[batch];
  };
  return fit_batches(model, optimizer, loss, {loader.size(), batch_after}, options);
}

FitResult fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Batch& batch,
              const FitOptions& options) {
  Batch on_device{batch.x.to(model.device()), batch.y.to(model.device())};
  const auto the_same = [&](std::int64_t) { return on_device; };
  return fit_batches(model, optimizer, loss, {steps_per_epoch_of_one_batch, the_same}, options);
}

double mean_loss(const nn::Model& model, const Loss& loss, const Dataset& data,
                 std::int64_t batch_size) {
  if (data.size() == 0) fail("mean_loss: the data set has no rows");
  const NoGrad no_grad;
  double total = 0;
  for (const auto& [x, y] : Loader(data, {.batch_size = batch_size, .device = model.device()})) {
    total += loss(model.logits(x), y).item<double>() * double(x.size(0));
  }
  return total / double(data.size());
}

}  // namespace reel
