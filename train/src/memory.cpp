#include "reel/train/memory.h"

#include <algorithm>

#include <unistd.h>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/units.h"

#include "step.h"

namespace reel {

std::int64_t peak_bytes(Device device, const std::function<void(Device twin)>& work) {
  ContextOptions options = Context::current().options();
  options.memory_limit = 0;
  Context context(options);
  work(device.dry_run());
  return context.memory(device.dry_run()).peak;
}

void rehearse_fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Dataset& data,
                  std::int64_t rows, const FitOptions& options) {
  const std::int64_t full = std::min(options.batch_size, rows);
  if (full < 1) fail("fit: cannot cut {} rows into batches of {}", rows, options.batch_size);
  std::int64_t last = rows % full;
  if (last == 0 || (last == 1 && needs_two_rows(model))) last += full;

  RunningLoss running(model.device());
  const ModeGuard training(model, true);
  // The first step makes gradients and the optimizer's state, which all later ones hold throughout.
  for (const std::int64_t count : {full, full, last}) {
    train_step(model, optimizer, loss, data.empty_batch(count, model.device()), running);
  }
  const ModeGuard evaluation(model, false);
  if (options.evaluate) options.evaluate(model);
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
