#include "reel/train/memory.h"

#include <unistd.h>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/units.h"

#include "fit/batches.h"
#include "fit/checkpoint_writer.h"
#include "fit/state.h"
#include "mode_guard.h"
#include "parallel/rehearsal.h"
#include "parallel/replica.h"

namespace reel {
namespace {

// A data set's shapes, with any number of rows.
class StandIn final : public Dataset {
 public:
  StandIn(const Dataset& data, std::int64_t rows) : data_(data), rows_(rows) {}

  std::int64_t size() const override { return rows_; }
  Batch empty_batch(std::int64_t count, Device device) const override {
    return data_.empty_batch(count, device);
  }
  bool in_memory() const override { return data_.in_memory(); }

 private:
  void fill(const Batch&, std::span<const std::int64_t>) const override {}

  const Dataset& data_;
  std::int64_t rows_;
};

void rehearse(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Batches& batches,
              const FitOptions& options) {
  const Plan plan(options, batches.per_epoch);
  TrainingState state(model, optimizer, plan);
  const Rehearsal rehearsal;
  std::optional<Replica> replica;
  if (options.parallel.ranks.size() > 1) replica.emplace(model, optimizer, options.parallel);
  const Stepper stepper(model, optimizer, loss, options, replica ? &*replica : nullptr);
  Snapshot snapshot;
  const ModeGuard training(model, true);

  // The first step makes gradients and the optimizer's state, which all later ones hold throughout.
  stepper.step(batches.after(0), state.running);
  if (options.checkpoint.every > 0) snapshot.reserve(state.save().all_tensors());
  stepper.step(batches.after(0), state.running);
  stepper.step(batches.after(batches.per_epoch - 1), state.running);
  run_evaluation(model, options);
  norm_of_weights(model);
}

void expect_dry_run(const nn::Model& model) {
  if (model.device().is_dry_run()) return;
  fail("rehearse_fit: expected a model on a dry-run device, got one on {}; see peak_bytes",
       to_string(model.device()));
}

}  // namespace

std::int64_t peak_bytes(Device device, const std::function<void(Device twin)>& work) {
  ContextOptions options = Context::current().options();
  // A dry-run pool ignores the limit, but a loader asks it whether the data may stay on a GPU.
  if (device.is_cpu()) options.memory_limit = 0;
  Context context(options);
  work(device.dry_run());
  return context.memory(device.dry_run()).peak;
}

void rehearse_fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Dataset& data,
                  std::int64_t rows, const FitOptions& options) {
  expect_dry_run(model);
  const StandIn stand_in(data, rows);
  rehearse(model, optimizer, loss, batches_of(stand_in, model, options), options);
}

void rehearse_fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Batch& batch,
                  const FitOptions& options) {
  expect_dry_run(model);
  rehearse(model, optimizer, loss, batches_of(batch, model, options), options);
}

void check_memory(std::int64_t bytes, Device device) {
  const auto expect_at_most = [&](std::int64_t most, const char* what) {
    if (bytes <= most) return;
    throw OutOfMemory(
        fmt::format("this run needs {} ({} bytes) of memory on {}, but {} {}; try a "
                    "smaller batch size or model",
                    format_bytes(bytes), bytes, to_string(device), what, format_bytes(most)),
        bytes);
  };
  const std::int64_t limit = Context::current().options().memory_limit;
  if (limit > 0) expect_at_most(limit, "the memory limit is");
  if (device.is_cpu()) {
    expect_at_most(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE), "the machine has");
  }
}

}  // namespace reel
