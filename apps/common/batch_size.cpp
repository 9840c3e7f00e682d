#include "common/batch_size.h"

#include <algorithm>
#include <filesystem>

#include "reel/core/fail.h"

namespace reel::apps {

void AutoBatchSize::extend(std::vector<Flag>& flags) {
  Flag& flag = *std::ranges::find(flags, "batch-size", &Flag::name);
  flag.placeholder = "N|auto|largest";
  flag.help = "Samples a step; auto times the sizes that fit, and takes a fast one [default: 64]";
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
                                   Device device, const Agreement& agree) const {
  const std::filesystem::path& out = run.common().out;
  if (const auto checkpoint = out / "checkpoint.safetensors"; flags.resume && exists(checkpoint)) {
    const std::int64_t size = batch_size_of_checkpoint(checkpoint);
    run.say(fmt::format("batch size: {}, as in the checkpoint", size));
    return size;
  }
  if (!flags.resume && !out.empty()) run.protect(out / "config.toml");  // before the wait

  BatchSearchOptions options{.device = device};
  options.on_try = [&](const BatchTry& attempt) {
    if (attempt.kind != BatchTry::Kind::dry_run) run.say(to_string(attempt));
  };
  if (goal_ == Goal::largest) options.timing_seconds = 0;
  const std::int64_t size = agree(recommend_batch_size(job, options));
  run.say(fmt::format("batch size: {}", size));
  return size;
}

void AutoBatchSize::settle(const Run& run, TrainingFlags& flags, Recipe& recipe,
                           const BatchJob& job, Device device, const Agreement& agree) const {
  if (goal_ != Goal::given) {
    flags.batch_size = recipe.fit.batch_size = choose(run, flags, job, device, agree);
  }
  check_batch_size(job, recipe.fit.batch_size, device);
}

}  // namespace reel::apps
