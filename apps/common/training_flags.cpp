#include "common/training_flags.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include <fmt/ranges.h>

#include "reel/core/fail.h"
#include "reel/data/open.h"
#include "reel/distributed/broadcast.h"
#include "reel/io/message.h"
#include "reel/io/text.h"
#include "reel/nn/layers.h"
#include "reel/train/fine_tuning.h"
#include "reel/train/fit_fields.h"
#include "reel/train/model_format.h"
#include "reel/train/named_models.h"
#include "reel/train/pretrained.h"
#include "reel/train/supervised.h"
#include "reel/train/validation.h"

namespace reel::apps {
namespace {

using Kind = ScheduleOptions::Kind;

// Of accuracy. Above it, training the backbone too has measured no better.
constexpr double enough_for_a_head = 0.95;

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
  const bool adam = settings.name == "adam" || settings.name == "adamw";
  if (!adam && settings.name != "sgd" && settings.name != "rmsprop") return;  // a plugin's
  const auto unused = [&](const char* flag) {
    run.warn(fmt::format("{} has no effect on {}", flag, settings.name));
  };
  if (adam && settings.momentum.value_or(0) != 0) unused("--momentum");
  if (!adam && settings.beta1) unused("--beta1");
  if (!adam && settings.beta2) unused("--beta2");
  if (settings.name == "sgd" && settings.eps) unused("--eps");
  if (settings.name != "sgd" && settings.nesterov) unused("--nesterov");
}

std::vector<double> weights_in(std::string_view text) {
  std::vector<double> weights;
  for (const auto weight : items_of(text)) weights.push_back(formats::number().read(weight));
  if (std::ranges::min(weights) == 0)
    fail("a weight must be above 0; leave such rows out of the data");
  return weights;
}

Format<Kind> schedule_kind() {
  return formats::choice<Kind>({{"constant", Kind::constant},
                                {"linear", Kind::linear},
                                {"cosine", Kind::cosine},
                                {"step", Kind::step},
                                {"one-cycle", Kind::one_cycle},
                                {"plateau", Kind::plateau}});
}

bool is_better_higher(std::string_view score) {
  constexpr std::array costs{"loss", "error", "mse", "mae"};
  return std::ranges::none_of(costs, [&](const char* cost) { return score.ends_with(cost); });
}

}  // namespace

std::vector<Flag> TrainingFlags::declare_fields() {
  using namespace formats;
  std::vector<Flag> flags;
  FitOptions any;
  for_each_field(any, [&]<class T>(const FitField& field, T) {
    if (field.flag.empty()) return;
    auto& [whole, real, is_on] = given_[field.flag];
    if constexpr (std::is_same_v<T, bool>) {
      flags.push_back(toggle(field.flag, is_on, field.help));
    } else if constexpr (std::is_same_v<T, double>) {
      flags.push_back(
          flag(field.flag, real, field.is_duration ? duration() : number(), field.help));
    } else {
      flags.push_back(flag(field.flag, whole, integer(field.least), field.help));
    }
  });
  return flags;
}

FitOptions TrainingFlags::with_fields(FitOptions options) const {
  for_each_field(options, [&]<class T>(const FitField& field, T& value) {
    const auto given = given_.find(field.flag);
    if (given == given_.end()) return;
    if constexpr (std::is_same_v<T, bool>) {
      if (std::get<bool>(given->second)) value = !field.default_value<bool>();
    } else {
      value = std::get<std::optional<T>>(given->second).value_or(value);
    }
  });
  return options;
}

std::vector<Flag> TrainingFlags::declare(const Format<std::string>& losses,
                                         double default_test_ratio,
                                         double default_validation_ratio) {
  using namespace formats;
  const std::vector<Flag> flags{
      flag("epochs", epochs, integer(1, 1'000'000'000), "Length of the schedule [default: 1]")
          .instead_of("steps"),
      flag("steps", steps, integer(1, 1'000'000'000'000), "The same, in steps")
          .instead_of("epochs"),
      flag("batch-size", batch_size, integer(1, 1'000'000'000), "Samples a step [default: 64]"),
      flag("loss", loss, losses, "What to minimise [default: the model's own, or bce]"),
      flag("optimizer", optimizer, registered(optimizer_names), "Update rule [default: adam]"),
      flag("lr", lr, number(), "Peak learning rate [default: 0.001; 0.01 for rmsprop]"),
      flag("momentum", momentum, number(), "For sgd and rmsprop [default: 0]"),
      toggle("nesterov", nesterov, "For sgd with momentum"),
      flag("weight-decay", weight_decay, number(), "[default: 0; 0.01 for adamw]"),
      flag("beta1", beta1, share(), "For adam and adamw [default: 0.9]"),
      flag("beta2", beta2, share(), "For adam and adamw [default: 0.999]"),
      flag("eps", eps, number(), "For adam, adamw and rmsprop [default: 1e-8]"),
      flag("schedule", schedule, schedule_kind(), "How the rate changes [default: constant]"),
      flag("warmup", warmup, share(),
           "Share of the steps over which the rate rises [default: 0; 0.3 for one-cycle]"),
      flag("min-lr", min_lr, number(),
           "The lowest rate of linear, cosine and plateau [default: 0]"),
      flag("lr-factor", lr_factor, share(), "What step and plateau multiply by [default: 0.1]"),
      flag("lr-step-epochs", lr_step_epochs, number(),
           "Epochs between the drops of step [default: a third of the run]"),
      flag("lr-patience", lr_patience, integer(0),
           "Evaluations without progress that plateau puts up with [default: 10]"),
      flag("monitor", monitor, text("SCORE"),
           "What --patience and plateau watch [default: validation_loss, or else train_loss]"),
      flag("init", init, path("MODEL"),
           "Start from this model and its preprocessing, or from PyTorch's weights"),
      flag("memory-limit", memory_limit, bytes(), "The most memory for tensors, such as 2GiB"),
      flag("workers", workers, integer(0, 1024),
           "Threads that make batches ahead [default: --threads, if batches are costly]"),
      toggle("profile", profile, "Time each op: a table, and a trace for ui.perfetto.dev"),
      toggle("no-replay", no_replay, "On a GPU, launch each kernel instead of one graph a step"),
      toggle("no-checkpoint", no_checkpoint, "Write no checkpoint, not even at the end"),
      toggle("resume", resume, "Continue in --out, or start there if it holds no checkpoint")
          .unsaved(),
  };
  return in_group("Training (a named model brings its own defaults)",
                  joined({flags, declare_fields(),
                          split.declare(default_test_ratio, default_validation_ratio)}));
}

std::vector<Flag> TrainingFlags::declare_for_any_data(const Format<std::string>& losses) {
  std::vector<Flag> flags = declare(losses, default_test_ratio, default_validation_ratio);
  named(flags, "loss").help =
      "What to minimise [default: cross-entropy for classes, mse for regression]";
  Format<std::string> weights = formats::text("balanced|W,W,...");
  weights.read = [](std::string_view text) {
    if (text != "balanced") weights_in(text);
    return std::string(text);
  };
  return joined(
      {flags,
       in_group(flags.front().group,
                {flag("pretrained", pretrained, formats::pretrained("hf:NAME|DIR"),
                      "Start from this model of Hugging Face's, which decides the network")
                     .instead_of("init"),
                 list("freeze", freeze, formats::text("NAME"),
                      "Scopes that are not trained; backbone is all but the head"),
                 flag("class-weights", class_weights, weights,
                      "Of each class in the loss, in their sorted order"),
                 flag("label-smoothing", label_smoothing, formats::share(),
                      "The share of a target that is spread over all classes [default: 0]")})});
}

SplitNeeds TrainingFlags::split_needs() const {
  const FitOptions fit{.schedule = {.kind = schedule.value_or(Kind::constant)},
                       .monitor = {monitor.value_or("")},
                       .patience = with_fields().patience};
  const std::string stored = resume ? checkpoint_name : "";
  return {.chooses = needs_validation(fit), .stored = stored, .stored_files = stored};
}

std::optional<ModelInfo> TrainingFlags::read_init(const Run& run) {
  fetched_ = pretrained;
  std::optional<ModelInfo> own;
  if (run.is_first() && !pretrained.empty()) {
    fetched_ = fetch_pretrained(pretrained, !run.common().quiet);
    own = pretrained_info(fetched_);
  } else if (run.is_first() && !init.empty()) {
    own = load_model_info(init);
  }
  nlohmann::json fields;
  if (own) {
    model_format::naming(init, [&] { model_format::expect_plugins(*own, nn::standard_words()); });
    const auto& [text, input, classes] = own->description;
    fields = nlohmann::json::array({text, std::vector(input.begin(), input.end()), classes,
                                    own->preprocessing, own->class_names});
  }
  fields = from_message(run.ranks().broadcast(to_message(fields)));
  if (fields.is_null()) return {};
  ModelInfo info{{fields[0], {}, fields[2]}, fields[3], fields[4]};
  for (const std::int64_t size : fields[1]) info.description.input.push_back(size);
  gets_new_head_ = !pretrained.empty() && info.description.input.size() == 3;
  return info;
}

void TrainingFlags::fetch_on_each_rank() {
  if (!pretrained.empty() && fetched_ == pretrained) fetched_ = fetch_pretrained(pretrained);
}

TrainingFlags::Start TrainingFlags::settle_start(const std::string& model, TrainingData& data,
                                                 const Run& run, Device device) {
  Recipe recipe = recipe_for(model, data);
  if (!gets_new_head_ || !data.train) return {settle(recipe, data, run)};
  nn::Model network = make_model(recipe, data, {.device = device});
  on_first_rank(run.ranks(), [&] { load_start(network); });
  const auto features = [&](const std::shared_ptr<const Dataset>& rows) {
    return features_of(network, rows, run.ranks(), !run.common().quiet);
  };
  const std::shared_ptr<const Dataset> known = features(data.train);

  // Whoever says how to train wants more than a head.
  const bool is_left_to_us =
      freeze.empty() && !epochs && !steps && !lr && !optimizer && !data.is_augmented;
  if (is_left_to_us && data.task == Task::classification) {
    const double accuracy = std::stod(
        run.ranks().broadcast(fmt::to_string(held_out_accuracy(network, recipe, *known))));
    if (accuracy >= enough_for_a_head) freeze = {backbone_name};
    run.say(fmt::format("a head alone gets {:.1f}% of held-out training rows right, so {}",
                        100 * accuracy,
                        freeze.empty() ? "the whole model is fine-tuned after it; see --freeze"
                                       : "the backbone stays frozen; see --epochs"));
  }
  if (freeze != std::vector<std::string>{backbone_name}) return {settle(recipe, data, run), known};
  if (data.is_augmented) {
    recipe.optimizer = head_recipe(recipe, *known).optimizer;
    return {settle(recipe, data, run), known};
  }
  data.train = known;
  data.validation = features(data.validation);
  data.test = features(data.test);
  return {settle(head_recipe(recipe, *known), data, run)};
}

void TrainingFlags::load_start(nn::Model& model) const {
  if (!pretrained.empty()) return load_pretrained_weights(fetched_, model, gets_new_head_);
  if (!init.empty()) load_weights(init, model);
}

void TrainingFlags::watch_training_loss(const Run& run) {
  if (monitor) {
    fail("--monitor {} needs validation rows; pass --validation-ratio or --validation-data",
         *monitor);
  }
  run.say("there are no validation rows, so train_loss is watched");
  watches_training_loss_ = true;
}

void TrainingFlags::settle_optimizer(OptimizerSettings& settings, const Run& run) {
  // What was tuned for one optimizer would be wrong for another.
  if (optimizer && *optimizer != settings.name) settings = {};
  merge(optimizer, settings.name);
  merge(lr, settings.lr);
  merge(momentum, settings.momentum);
  merge(weight_decay, settings.weight_decay);
  merge(beta1, settings.beta1);
  merge(beta2, settings.beta2);
  merge(eps, settings.eps);
  settings.nesterov = nesterov = nesterov || settings.nesterov;
  warn_of_unused(settings, run);
}

void TrainingFlags::settle_schedule(ScheduleOptions& options, const Run& run) {
  // A named model's warm-up suits only the schedules that fall all through the run.
  if (schedule && *schedule != options.kind) {
    const bool falls = schedule == Kind::linear || schedule == Kind::cosine;
    options = {.warmup = falls ? options.warmup : 0};
  }
  merge(schedule, options.kind);
  merge(warmup, options.warmup);
  options.cycle_momentum = !momentum && !beta1;

  const auto take = [&](const char* name, const auto& flag, auto& setting,
                        std::initializer_list<Kind> users) {
    if (!flag) return;
    setting = *flag;
    if (std::ranges::count(users, options.kind) > 0) return;
    run.warn(fmt::format("{} has no effect on this --schedule", name));
  };
  take("--min-lr", min_lr, options.min_lr, {Kind::linear, Kind::cosine, Kind::plateau});
  take("--lr-factor", lr_factor, options.factor, {Kind::step, Kind::plateau});
  take("--lr-step-epochs", lr_step_epochs, options.step_epochs, {Kind::step});
  take("--lr-patience", lr_patience, options.patience, {Kind::plateau});
}

void TrainingFlags::settle_monitor(FitOptions& fit, const Run& run) const {
  if (watches_training_loss_) fit.monitor = {"train_loss"};
  if (!monitor) return;
  fit.monitor = {*monitor, is_better_higher(*monitor)};
  if (fit.patience == 0 && fit.schedule.kind != Kind::plateau) {
    run.warn("--monitor has no effect without --patience or --schedule plateau");
  } else if (monitor->starts_with("test_") && split.version > 1) {
    run.warn(fmt::format("the test rows choose nothing, so --monitor watches validation_{}",
                         monitor->substr(5)));
  }
}

Recipe TrainingFlags::settle(Recipe recipe, const Run& run) {
  if (resume && run.common().out.empty()) fail("--resume needs --out, the folder of the run");
  if (no_checkpoint && (resume || with_fields().checkpoint.every > 0)) {
    fail("--no-checkpoint and {} exclude each other", resume ? "--resume" : "--checkpoint-every");
  }
  settle_optimizer(recipe.optimizer, run);
  merge(loss, recipe.loss);

  FitOptions& fit = recipe.fit;
  fit = with_fields(fit);
  // So that config.toml holds what the recipe has set.
  for_each_field(fit, [&]<class T>(const FitField& field, T value) {
    if constexpr (!std::is_same_v<T, bool>) {
      if (field.flag.empty() || value == field.default_value<T>()) return;
      std::get<std::optional<T>>(given_[field.flag]) = value;
    }
  });
  if (epochs) fit.steps = 0;
  if (steps || fit.steps > 0) {
    merge(steps, fit.steps);
  } else {
    merge(epochs, fit.epochs);
  }
  settle_schedule(fit.schedule, run);
  settle_monitor(fit, run);
  merge(batch_size, fit.batch_size);
  if (workers) fit.loading.workers = static_cast<int>(*workers);
  if (no_replay) fit.replay = false;
  fit.seed = run.common().seed;
  fit.show_progress = !run.common().quiet;
  return recipe;
}

Recipe TrainingFlags::settle(Recipe recipe, const TrainingData& data, const Run& run) {
  if (class_weights) {
    recipe.class_weights =
        *class_weights == "balanced" ? balanced_class_weights(data) : weights_in(*class_weights);
  }
  if (!freeze.empty()) recipe.freeze = freeze;
  recipe.label_smoothing = label_smoothing.value_or(recipe.label_smoothing);
  recipe.tracks_all_scores = split.is_swept && split.version > 1;  // any may be its objective
  return settle(std::move(recipe), run);
}

std::map<std::string, std::string> loss_settings(const Recipe& recipe) {
  std::map<std::string, std::string> settings;
  if (!recipe.class_weights.empty())
    settings["class weights"] = fmt::format("{}", fmt::join(recipe.class_weights, ","));
  if (!recipe.freeze.empty()) settings["freeze"] = fmt::format("{}", fmt::join(recipe.freeze, " "));
  if (recipe.label_smoothing != 0)
    settings["label smoothing"] = fmt::to_string(recipe.label_smoothing);
  return settings;
}

// As the flags that would give it, with the optimizer's own defaults filled in.
void tell(const Run& run, const Recipe& recipe) {
  const FitOptions& fit = recipe.fit;
  std::string flags = fmt::format("--loss {} --optimizer {}", recipe.loss, recipe.optimizer.name);
  const nn::Model any([](const nn::Scope& scope) { return nn::Linear(scope, 1, 1); },
                      {.device = Device().dry_run()});
  for (const auto& [name, value] : make_optimizer(any, recipe.optimizer).settings()) {
    constexpr std::array known{"lr", "momentum", "weight_decay", "beta1", "beta2", "eps"};
    if (std::ranges::count(known, name) > 0)
      flags += fmt::format(" --{} {}", name == "weight_decay" ? "weight-decay" : name, value);
  }
  if (recipe.optimizer.nesterov) flags += " --nesterov";
  std::string schedule = schedule_kind().write(fit.schedule.kind);
  std::erase(schedule, '"');
  flags += fmt::format(" --schedule {} --warmup {} --batch-size {} --{} {}", schedule,
                       fit.schedule.warmup, fit.batch_size, fit.steps > 0 ? "steps" : "epochs",
                       fit.steps > 0 ? fit.steps : fit.epochs);
  FitOptions fields = fit;
  for_each_field(fields, [&]<class T>(const FitField& field, T value) {
    if (field.flag.empty() || value == field.default_value<T>()) return;
    flags += " --" + field.flag + (std::is_same_v<T, bool> ? "" : ' ' + fmt::to_string(value));
  });
  if (!recipe.class_weights.empty()) {
    flags += " --class-weights " +
             shortened(fmt::format("{:.4g}", fmt::join(recipe.class_weights, ",")), 200);
  }
  if (recipe.label_smoothing != 0)
    flags += fmt::format(" --label-smoothing {}", recipe.label_smoothing);
  if (!recipe.freeze.empty()) flags += fmt::format(" --freeze {}", fmt::join(recipe.freeze, " "));
  run.say("model: " + (recipe.name.empty() ? "" : recipe.name + " = ") + recipe.description);
  run.say("recipe: " + flags);
}

}  // namespace reel::apps
