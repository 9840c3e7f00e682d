#include "reel/train/memory.h"

#include <algorithm>

#include <unistd.h>

#include "reel/core/backend.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/thread_state.h"
#include "reel/core/units.h"
#include "reel/data/borrow.h"
#include "reel/data/resized.h"
#include "reel/nn/mode_guard.h"

#include "fit/batches.h"
#include "fit/checkpoint_writer.h"
#include "fit/replica.h"
#include "fit/state.h"

namespace reel {
namespace {

constexpr std::int64_t least_margin = 256 << 20;

}  // namespace

void rehearse_fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss,
                  const Batches& batches, const FitOptions& options, bool last_is_odd) {
  optimizer.set_lr(0);  // no size may diverge
  const Plan plan(options, batches.per_epoch);
  TrainingState state(model, optimizer, plan);
  const ScopedValue rehearsal(this_thread_state.rehearsing, true);
  std::optional<Replica> replica;
  if (options.parallel.ranks.size() > 1) replica.emplace(model, optimizer, options.parallel);
  Stepper stepper(model, optimizer, loss, options, replica ? &*replica : nullptr);
  Snapshot snapshot;
  const ModeGuard training(model, true);

  // The first step makes gradients and the optimizer's state, which all later ones hold throughout.
  stepper.step(batches, 0, state.running);
  if (options.checkpoint.every > 0) snapshot.reserve(state.save().all_tensors());
  stepper.step(batches, 0, state.running);
  if (last_is_odd) stepper.step(batches, batches.per_epoch - 1, state.running);
  if (state.average) state.average->swap();
  run_evaluation(model, options);
  norm_of_weights(model);
}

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
  const ResizedDataset resized(borrow(data), rows);
  const Batches batches = batches_of(resized, model, options);
  rehearse_fit(model, optimizer, loss, batches, options,
               batches.per_epoch > 1 && rows % options.batch_size != 0);
}

void rehearse_fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Batch& batch,
                  const FitOptions& options) {
  rehearse_fit(model, optimizer, loss, batches_of(batch, model, options), options);
}

MemoryLimit usable_memory(Device device) {
  const MemoryUse use = Context::current().memory(device);
  const std::int64_t free = backend_of(device).free_bytes();
  const std::int64_t limit = Context::current().options().memory_limit;
  if (limit > 0 && limit - use.live <= free) return {limit, "the memory limit"};
  const std::int64_t margin = std::max(free / 10, std::min(least_margin, free / 2));
  return {use.live + free - margin,
          fmt::format("{} free, less a margin of {}", format_bytes(free), format_bytes(margin))};
}

void check_memory(std::int64_t bytes, Device device, const std::function<std::string()>& remedy) {
  const auto expect_at_most = [&](std::int64_t most, const char* what) {
    if (bytes <= most) return;
    throw OutOfMemory(
        fmt::format("this run needs {} ({} bytes) of memory on {}, but {} {}; {}",
                    format_bytes(bytes), bytes, to_string(device), what, format_bytes(most),
                    remedy ? remedy() : "try a smaller batch size or model"),
        bytes);
  };
  const std::int64_t limit = Context::current().options().memory_limit;
  if (limit > 0) expect_at_most(limit, "the memory limit is");
  if (limit > 0 && device.is_cpu()) {  // whoever sets a limit may know of swap
    expect_at_most(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE), "the machine has");
  } else {
    const MemoryUse use = Context::current().memory(device);
    expect_at_most(use.live + use.cached + backend_of(device).free_bytes(), "there is room for");
  }
}

}  // namespace reel
