#include "common/training_flags.h"

#include <type_traits>

#include <fmt/core.h>

namespace reel::apps {
namespace {

// The flag wins if it was given; afterwards both hold the same.
template <class T, class Setting>
void merge(std::optional<T>& flag, Setting& setting) {
  if (!flag) flag = setting;
  if constexpr (std::is_same_v<Setting, T>) {
    setting = flag.value_or(setting);
  } else {
    setting = flag;
  }
}

void warn_of_unused(const OptimizerSettings& settings, const Run& run) {
  const bool adam = settings.name.starts_with("adam");
  const auto unused = [&](const char* flag) {
    run.warn(fmt::format("{} has no effect on {}", flag, settings.name));
  };
  if (adam && settings.momentum.value_or(0) != 0) unused("--momentum");
  if (!adam && settings.beta1) unused("--beta1");
  if (!adam && settings.beta2) unused("--beta2");
  if (settings.name == "sgd" && settings.eps) unused("--eps");
}

}  // namespace

std::vector<Flag> TrainingFlags::declare(const std::vector<std::string>& losses,
                                         double default_test_ratio) {
  using namespace formats;
  const auto decay = choice<Schedule::Decay>({{"constant", Schedule::Decay::constant},
                                              {"linear", Schedule::Decay::linear},
                                              {"cosine", Schedule::Decay::cosine}});
  std::vector<Flag> flags{
      flag("epochs", epochs, integer(1, 1'000'000'000), "Length of the schedule [default: 1]")
          .instead_of("steps"),
      flag("steps", steps, integer(1, 1'000'000'000'000), "The same, in steps")
          .instead_of("epochs"),
      flag("stop-after", stop_after, number(), "End after X epochs, leaving the schedule as it is"),
      flag("time-limit", time_limit, duration(), "End training after this long, such as 5m"),
      flag("batch-size", batch_size, integer(1, 1'000'000'000), "Samples a step [default: 64]"),
      flag("loss", loss, choice(losses), "What to minimise [default: " + losses.front() + "]"),
      flag("optimizer", optimizer, choice({"sgd", "adam", "adamw", "rmsprop"}),
           "Update rule [default: adam]"),
      flag("lr", lr, number(), "Peak learning rate [default: 0.001; 0.01 for rmsprop]"),
      flag("momentum", momentum, number(), "For sgd and rmsprop [default: 0]"),
      flag("weight-decay", weight_decay, number(), "[default: 0; 0.01 for adamw]"),
      flag("beta1", beta1, share(), "For adam and adamw [default: 0.9]"),
      flag("beta2", beta2, share(), "For adam and adamw [default: 0.999]"),
      flag("eps", eps, number(), "For adam, adamw and rmsprop [default: 1e-8]"),
      flag("schedule", schedule, decay, "How the rate falls to zero [default: constant]"),
      flag("warmup", warmup, share(), "Share of the steps over which the rate rises [default: 0]"),
      flag("test-ratio", test_ratio, share(),
           fmt::format("Share held out; 0 trains on everything [default: {}]", default_test_ratio)),
      toggle("no-shuffle", no_shuffle, "Take the samples in order"),
      flag("init", init, path(), "Start from these weights: safetensors, PyTorch's too"),
      flag("evaluate-every", evaluate_every, integer(0),
           "Steps between evaluations within an epoch; 0 for none [default: 0]"),
      flag("log-every", log_every, integer(1),
           "Steps between rows of metrics.csv [default: 1 to 100, by the run's length]"),
      flag("memory-limit", memory_limit, bytes(), "The most memory for tensors, such as 2GiB"),
  };
  for (Flag& each : flags) each.group = "Training (a named model brings its own defaults)";
  return flags;
}

Recipe TrainingFlags::settle(Recipe recipe, const Run& run) {
  // What was tuned for one optimizer would be wrong for another.
  OptimizerSettings& settings = recipe.optimizer;
  if (optimizer && *optimizer != settings.name) settings = {};
  merge(optimizer, settings.name);
  merge(lr, settings.lr);
  merge(momentum, settings.momentum);
  merge(weight_decay, settings.weight_decay);
  merge(beta1, settings.beta1);
  merge(beta2, settings.beta2);
  merge(eps, settings.eps);
  warn_of_unused(settings, run);
  merge(loss, recipe.loss);

  FitOptions& fit = recipe.fit;
  if (epochs) fit.steps = 0;
  if (steps || fit.steps > 0) {
    merge(steps, fit.steps);
  } else {
    merge(epochs, fit.epochs);
  }
  if (schedule == Schedule::Decay::constant) fit.warmup = 0;
  merge(schedule, fit.decay);
  merge(warmup, fit.warmup);
  merge(batch_size, fit.batch_size);
  merge(evaluate_every, fit.evaluate_every);
  fit.stop_after_epochs = stop_after.value_or(0);
  fit.time_limit_seconds = time_limit.value_or(0);
  fit.log_every = log_every.value_or(0);
  fit.shuffle = !no_shuffle;
  fit.seed = run.common().seed;
  fit.show_progress = !run.common().quiet;
  return recipe;
}

void report_training(Run& run, const nn::Model& model, const FitResult& result,
                     const std::vector<std::string>& scores) {
  run.report("train_loss", result.train_loss);
  for (const std::string& name : scores) {
    run.report(name, result.scores.contains(name) ? result.scores.at(name) : Run::Value());
  }
  run.report("steps", result.steps);
  run.report("samples_seen", result.samples_seen);
  run.report("parameters", model.parameter_count());
  run.report("seconds", result.seconds);
  run.report("step_ms", result.step_ms);
  run.report("peak_bytes", Context::current().memory(model.device()).peak);
  run.report("device", to_string(model.device()));
}

void draw_losses(Run& run, const Observer& observer, const Recipe& recipe) {
  constexpr std::size_t longest_title = 70;
  std::string title = recipe.name.empty() ? recipe.description : recipe.name;
  if (title.size() > longest_title) title = title.substr(0, longest_title) + "...";
  run.draw("loss.png", [&](const std::filesystem::path& png) {
    observer.plot(png, {.title = fmt::format("{}, trained on {}", title, recipe.loss),
                        .label = "loss",
                        .names = {"train_loss", "test_loss"}});
  });
}

}  // namespace reel::apps
