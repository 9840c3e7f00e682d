#include "common/batch_size.h"

#include <algorithm>
#include <filesystem>
#include <limits>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/distributed/mpi.h"

namespace reel::apps {
namespace {

// Ranks that use one memory get equal parts of it, unless --memory-limit gives each its own.
std::int64_t share_of_memory(const Ranks& ranks, const TrainingFlags& flags, Device device) {
  const int memories = device.is_cuda() ? std::max(Device::cuda_count(), 1) : 1;
  const std::int64_t sharers = ceil_div(ranks.local_size(), memories);
  return flags.memory_limit || sharers == 1 ? 0 : usable_memory(device).bytes / sharers;
}

}  // namespace

void AutoBatchSize::extend(std::vector<Flag>& flags) {
  Flag& flag = named(flags, "batch-size");
  flag.placeholder = "N|auto|largest";
  flag.help = "Samples a step; auto times the sizes that fit, and takes a fast one [default: 64]";
  flag.toml = [this, number = flag.toml]() -> std::string {
    if (goal_ == Goal::given || !number().empty()) return number();
    return goal_ == Goal::largest ? "\"largest\"" : "\"auto\"";
  };
  flag.set = [this, set_number = flag.set](std::string_view text) {
    if (text == "auto" || text == "largest") {
      goal_ = text == "auto" ? Goal::recommended : Goal::largest;
      return;
    }
    try {
      set_number(text);
    } catch (const Error& error) {
      fail("{}; or give auto or largest", error.what());
    }
  };
}

std::int64_t AutoBatchSize::choose(const Run& run, const TrainingFlags& flags, const BatchJob& job,
                                   Device device) const {
  const std::filesystem::path& out = run.common().out;
  const Ranks& ranks = run.ranks();
  const std::filesystem::path place =
      run.is_first() && flags.resume ? run.place_to_resume(checkpoint_name) : "";
  const std::filesystem::path checkpoint = place / checkpoint_name;
  if (ranks.any(!place.empty() && exists(checkpoint))) {
    const std::int64_t size = ranks.min(run.is_first() ? batch_size_of_checkpoint(checkpoint)
                                                       : std::numeric_limits<std::int64_t>::max());
    run.say(fmt::format("batch size: {}, as in the checkpoint", size));
    return size;
  }
  run.expect_writable_folder();  // before the wait
  if (run.is_first() && !out.empty() && !flags.resume && !run.common().overwrite) {
    expect_replaceable(out / config_name, config_name, {}, /*overwrite=*/false);
  }

  BatchSearchOptions options{.device = device,
                             .memory_limit = share_of_memory(ranks, flags, device)};
  ranks.barrier();  // all have looked at the free memory before any takes some
  options.on_try = [&](const BatchTry& attempt) {
    mpi::keep_alive();
    if (attempt.kind != BatchTry::Kind::dry_run) run.say(to_string(attempt));
  };
  if (goal_ == Goal::largest) options.timing_seconds = 0;
  const std::int64_t size = ranks.min(recommend_batch_size(job, options));
  run.say(fmt::format("batch size: {}", size));
  return size;
}

void AutoBatchSize::settle(const Run& run, TrainingFlags& flags, Recipe& recipe,
                           const BatchJob& job, Device device) const {
  if (goal_ != Goal::given) {
    flags.batch_size = recipe.fit.batch_size = choose(run, flags, job, device);
  }
  check_batch_size(job, recipe.fit.batch_size, device);
}

}  // namespace reel::apps
