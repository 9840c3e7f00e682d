#include "common/training.h"

#include "reel/core/fail.h"
#include "reel/train/stop_on_signal.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

constexpr const char* checkpoint_name = "checkpoint.safetensors";

fs::path open_folder(Run& run, bool resume, std::vector<std::string> results) {
  results.insert(results.begin(),
                 {checkpoint_name, "model.safetensors", "metrics.csv", "loss.png"});
  const fs::path& out = run.common().out;
  if (resume) return run.resume_folder(results, checkpoint_name);
  if (!out.empty() && !run.common().overwrite && fs::exists(out / checkpoint_name)) {
    fail("{} exists already; pass --resume to continue that run, or --overwrite to replace it",
         (out / checkpoint_name).string());
  }
  return run.open_folder(results);
}

std::map<std::string, std::string> settings_of(const Recipe& recipe, const TrainingFlags& flags) {
  return {{"model", recipe.description},
          {"input", to_string(recipe.input)},
          {"loss", recipe.loss},
          {"init", flags.init.empty() ? "not given" : flags.init.filename().string()}};
}

void draw_losses(Run& run, const Observer& observer, const Recipe& recipe) {
  constexpr std::size_t longest_title = 70;
  std::string title = recipe.name.empty() ? recipe.description : recipe.name;
  if (title.size() > longest_title) title = title.substr(0, longest_title) + "...";
  run.draw("loss.png", [&](const fs::path& png) {
    observer.plot(png, {.title = fmt::format("{}, trained on {}", title, recipe.loss),
                        .label = "loss",
                        .names = {"train_loss", "test_loss"}});
  });
}

}  // namespace

FitResult train(Run& run, const TrainingFlags& flags, Recipe recipe, const TrainingJob& job) {
  const fs::path folder = open_folder(run, flags.resume, job.results);
  Observer observer(folder / "metrics.csv", folder / "tensorboard");
  recipe.fit.observer = &observer;
  if (!flags.no_checkpoint) {
    CheckpointOptions& checkpoint = recipe.fit.checkpoint;
    checkpoint.file = folder / checkpoint_name;
    checkpoint.resume = flags.resume;
    checkpoint.settings = job.settings;
    checkpoint.settings.merge(settings_of(recipe, flags));
  }

  FitResult result;
  {
    const StopOnSignal signals;
    recipe.fit.interrupted = StopOnSignal::requested;
    result = job.fit(recipe);
    if (flags.resume) run.save_config();
    job.save_model(folder / "model.safetensors");
    if (StopOnSignal::requested()) {
      const std::string remedy = flags.no_checkpoint
                                     ? "the model so far is in"
                                     : "to continue, run the same command with --resume --out";
      fail("interrupted after step {}; {} {}", result.steps, remedy, folder.string());
    }
  }
  draw_losses(run, observer, recipe);
  return result;
}

void report_training(Run& run, const nn::Model& model, const FitResult& result,
                     const std::vector<std::string>& scores) {
  run.report("train_loss", result.train_loss);
  for (const std::string& name : scores) {
    run.report(name, result.scores.contains(name) ? result.scores.at(name) : Run::Value());
  }
  run.report("steps", result.steps);
  run.report("samples_seen", result.samples_seen);
  run.report("stop_reason", std::string(to_string(result.stop_reason)));
  run.report("resumed_steps", result.resumed_steps > 0 ? result.resumed_steps : Run::Value());
  run.report("best_step", result.best_step > 0 ? result.best_step : Run::Value());
  run.report("parameters", model.parameter_count());
  run.report("seconds", result.seconds);
  run.report("step_ms", result.steps > result.resumed_steps ? result.step_ms : Run::Value());
  run.report("checkpoints", result.checkpoints.count);
  run.report("checkpoint_bytes", result.checkpoints.bytes);
  run.report("checkpoint_stall_seconds", result.checkpoints.stall_seconds);
  run.report("checkpoint_write_seconds", result.checkpoints.write_seconds);
  run.report("peak_bytes", Context::current().memory(model.device()).peak);
  run.report("device", to_string(model.device()));
}

}  // namespace reel::apps
