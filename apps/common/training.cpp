#include "common/training.h"

#include <algorithm>
#include <optional>

#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"
#include "reel/io/digest.h"
#include "reel/kernels/simd.h"
#include "reel/nn/inspection.h"
#include "reel/nn/summary.h"
#include "reel/report/graph.h"
#include "reel/report/profiler.h"
#include "reel/report/resource_monitor.h"
#include "reel/train/foreign_weights.h"
#include "reel/train/stop_on_signal.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

fs::path open_folder(Run& run, bool resume, std::vector<std::string> results) {
  results.insert(
      results.begin(),
      {checkpoint_name, model_name, "metrics.csv", "resources.csv", "graph.dot", "profile.txt",
       "trace.json", "loss.png", "accuracy.png", "resources.png", "ranks.csv",
       "checkpoint.safetensors.history", "tensorboard/events.out.tfevents.+([0-9]).reel"});
  return run.open_folder(results, checkpoint_name, resume);
}

std::map<std::string, std::string> settings_of(const Run& run, const Recipe& recipe,
                                               const TrainingFlags& flags) {
  const std::string init = flags.start().empty() ? "not given" : init_setting(run, flags.start());
  return {{"model", recipe.description},
          {"input", to_string(recipe.input)},
          {"loss", recipe.loss},
          {"init", init}};
}

void record_graph(Observer& observer, const nn::Model& model, const Recipe& recipe,
                  const fs::path& dot) {
  Shape batch = recipe.input;
  batch.insert(0, std::max<std::int64_t>(recipe.fit.batch_size, 2));  // as batch norm needs
  const ParallelOptions& parallel = recipe.fit.parallel;
  const Graph graph(model, Tensor::empty(batch, {model.dtype(), model.device().dry_run()}),
                    parallel.ranks.size(), parallel.strategy);
  observer.record_graph(graph);
  graph.save_dot(dot);
}

void describe_precision(const Run& run, const nn::Model& model, const Recipe& recipe) {
  if (!model.device().is_cpu() || run.common().precision != Precision::bf16 ||
      !kernels::gains_from_bf16())
    return;
  Shape batch = recipe.input;
  batch.insert(0, std::max<std::int64_t>(rows_at_once(recipe.fit) / run.ranks().size(), 2));
  run.say("precision: " + nn::describe_rounding(nn::summarize(model, batch)));
}

FitResult fit_with_profile(const Run& run, const TrainingJob& job, const Recipe& recipe) {
  Profiler profiler;
  const FitResult result = job.fit(recipe);
  profiler.stop();
  run.say(profiler.table());
  write_file(run.folder() / "profile.txt", profiler.table());
  profiler.save_trace(run.folder() / "trace.json");
  return result;
}

std::vector<std::string> with_held_out(const Observer& observer, std::vector<std::string> names,
                                       const std::string& score) {
  for (const std::string& name : {"test_" + score, "validation_" + score}) {
    if (!observer.series(name).empty()) names.push_back(name);
  }
  return names;
}

void draw_curves(Run& run, const Observer& observer, const Recipe& recipe) {
  constexpr std::size_t longest_title = 60;  // with the loss, it fits above the chart
  std::string title = recipe.name.empty() ? recipe.description : recipe.name;
  if (title.size() > longest_title) title = title.substr(0, longest_title) + "…";
  run.draw("loss.png", [&](const fs::path& png) {
    observer.plot(png, {.title = fmt::format("{}, trained on {}", title, recipe.loss),
                        .label = "loss",
                        .names = with_held_out(observer, {"train_loss"}, "loss")});
  });
  const std::vector<std::string> accuracies = with_held_out(observer, {}, "accuracy");
  if (accuracies.empty()) return;
  run.draw("accuracy.png", [&](const fs::path& png) {
    observer.plot(
        png, {.title = title, .label = "accuracy", .names = accuracies, .scale = Scale::linear});
  });
}

void show_resources(Run& run, ResourceMonitor& resources) {
  resources.stop();
  if (run.ranks().size() == 1) {
    run.draw("resources.png", [&](const fs::path& png) { resources.plot(png); });
    return;
  }
  const RankResources all(resources, run.ranks());
  if (run.is_first()) all.save_csv(run.folder() / "ranks.csv");
  run.draw("resources.png", [&](const fs::path& png) { all.plot(png); });
}

}  // namespace

// An older checkpoint has the file's name, and only the first rank needs the file.
std::string init_setting(const Run& run, const fs::path& init) {
  if (run.resumes_with("init", init.filename().native())) return init.filename();
  std::string digests;
  for (const fs::path& file : run.is_first() ? weight_files(init) : Paths())
    digests += digest_of_file(file);
  return "a file with the digest " + run.ranks().broadcast(digests);
}

FitResult train(Run& run, const TrainingFlags& flags, Recipe recipe, const TrainingJob& job) {
  const fs::path folder = open_folder(run, flags.resume, job.results);
  const auto file = [&](const char* name) { return run.is_first() ? folder / name : fs::path(); };
  describe_precision(run, job.model, recipe);
  Observer observer(file("metrics.csv"), file("tensorboard"));
  recipe.fit.observer = &observer;
  std::optional<ResourceMonitor> resources;
  const auto start_logs = [&] {
    if (resources) return;
    if (run.is_first()) record_graph(observer, job.model, recipe, file("graph.dot"));
    resources.emplace(file("resources.csv"), ResourceMonitorOptions{.resume = flags.resume});
  };
  // A checkpoint may refuse the run, which must then have changed no file.
  if (!fs::exists(file(checkpoint_name))) start_logs();
  if (!flags.no_checkpoint) {
    CheckpointOptions& checkpoint = recipe.fit.checkpoint;
    checkpoint.file = folder / checkpoint_name;
    checkpoint.resume = flags.resume;
    checkpoint.settings = job.settings;
    checkpoint.settings.merge(settings_of(run, recipe, flags));
    checkpoint.settings.merge(loss_settings(recipe));
    for (const auto& [name, value] : job.former_settings) {
      if (run.resumes_with(name, value)) checkpoint.settings[name] = value;
    }
  }

  FitResult result;
  {
    const StopOnSignal signals;
    recipe.fit.interrupted = [&] {
      start_logs();
      return StopOnSignal::requested();
    };
    result = flags.profile && run.is_first() ? fit_with_profile(run, job, recipe) : job.fit(recipe);
    start_logs();
    observer.flush();
    if (flags.resume) run.save_config();
    if (run.is_first()) job.save_model(file(model_name));
    if (run.ranks().any(StopOnSignal::requested())) {
      fail("interrupted after step {}; {}", result.steps,
           flags.no_checkpoint ? "the model so far is in " + folder.string()
                               : run.how_to_continue("--resume --out"));
    }
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): start_logs has made it
  show_resources(run, resources.value());
  draw_curves(run, observer, recipe);
  return result;
}

void report_training(Run& run, const nn::Model& model, const FitResult& result,
                     const std::vector<std::string>& scores) {
  run.report("train_loss", result.train_loss);
  for (const std::string& name : scores) {
    run.report(name, result.scores.contains(name) ? result.scores.at(name) : Run::Value());
  }
  run.report("steps", result.steps);
  run.report("replayed_steps", model.device().is_cuda() ? result.replayed_steps : Run::Value());
  run.report("samples_seen", result.samples_seen);
  run.report("stop_reason", std::string(to_string(result.stop_reason)));
  run.report("resumed_steps", result.resumed_steps > 0 ? result.resumed_steps : Run::Value());
  run.report("best_step", result.best_step > 0 ? result.best_step : Run::Value());
  run.report("parameters", model.parameter_count());
  run.report("seconds", result.seconds);
  const bool has_stepped = result.steps > result.resumed_steps;
  run.report("step_ms", has_stepped ? result.step_ms : Run::Value());
  run.report("examples_per_second", has_stepped ? result.examples_per_second : Run::Value());
  run.report("checkpoints", result.checkpoints.count);
  run.report("checkpoint_bytes", result.checkpoints.bytes);
  run.report("checkpoint_stall_seconds", result.checkpoints.stall_seconds);
  run.report("checkpoint_write_seconds", result.checkpoints.write_seconds);
  const std::int64_t peak = Context::current().memory(model.device()).peak;
  run.report("peak_bytes", -run.ranks().min(-peak));  // the largest of any rank
  run.report("device", to_string(model.device()));
}

}  // namespace reel::apps
