#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/ranges.h>

#include "reel/core/integers.h"
#include "reel/distributed/mpi.h"
#include "reel/nn/summary.h"
#include "reel/train/fine_tuning.h"
#include "reel/train/named_models.h"
#include "reel/train/predict.h"
#include "reel/train/supervised.h"

#include "common/batch_size.h"
#include "common/command_line.h"
#include "common/data_flags.h"
#include "common/scores.h"
#include "common/training.h"
#include "train/fold_flags.h"
#include "train/parallel_flags.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

std::string model_help() {
  std::string help = "A description, or a name [default: one that suits the data]";
  for (const NamedModel& model : named_models()) {
    help += fmt::format("\n  {}: {}", model.name, model.summary);
  }
  return help;
}

void describe(const Run& run, const nn::Model& model, const Recipe& recipe) {
  if (run.common().quiet || !run.is_first()) return;
  tell(run, recipe);
  Shape batch = recipe.input;
  batch.insert(0, std::max<std::int64_t>(recipe.fit.batch_size, 2));  // as batch norm needs
  const nn::Summary summary = nn::summarize(model, batch);
  constexpr std::size_t most_layers = 40;
  run.say(summary.layers.size() <= most_layers
              ? to_string(summary)
              : fmt::format("{} layers, {} parameters", summary.layers.size(),
                            model.parameter_count()));
}

// What a resumed run must share with the first, besides the training rows.
std::map<std::string, std::string> settings_of(const TrainingData& data) {
  const std::string learnt = fmt::format("{} {}", data.preprocessing, data.class_names);
  const auto fingerprint = [](const Dataset& rows) {
    return fmt::format("{:x}", rows.fingerprint());
  };
  std::map<std::string, std::string> settings{
      {"test data", data.test ? fingerprint(*data.test) : "none"},
      {"preprocessing", fmt::format("{:x}", std::hash<std::string>()(learnt))}};
  if (data.validation) settings["validation data"] = fingerprint(*data.validation);
  return settings;
}

// Before a search or the run's folder is touched, although fit would see it too.
void require_same_data(const Ranks& ranks, const TrainingData& data) {
  if (ranks.size() == 1) return;
  std::map<std::string, std::string> settings = settings_of(data);
  if (data.train) {
    settings["training data"] = fmt::format("{} rows with the fingerprint {:x}", data.train->size(),
                                            data.train->fingerprint());
  }
  ranks.require_same(settings);
}

// What the held-out rows say beyond their loss.
void examine(Run& run, const nn::Model& model, const Recipe& recipe, const TrainingData& data,
             const Scores& evaluated) {
  const mpi::KeepAlive alive;
  const ModelInfo info = model_info(recipe, data);
  const std::int64_t batch_size =
      std::min(ceil_div(recipe.fit.batch_size, run.ranks().size()), rows_at_once(recipe.fit));
  const auto scores_on = [&](const Dataset* rows, const char* accuracy) {
    if (rows == nullptr || !run.is_first()) return PredictionScores();
    PredictionScores scores = score(model, info, *rows, batch_size);
    if (evaluated.contains(accuracy)) scores.accuracy = evaluated.at(accuracy);  // as in the curves
    return scores;
  };
  const PredictionScores test = scores_on(data.test.get(), "test_accuracy");
  report_scores(run, test, scores_on(data.validation.get(), "validation_accuracy"));
  report_classes(run, test, data.class_names, "test_");
  save_classes(run, test, data.class_names);
  if (!data.test || !run.is_first() || run.common().no_plots) return;
  if (!data.class_names.empty()) {
    run.draw("confusion.png", [&](const fs::path& png) {
      confusion_matrix(model, info, *data.test, batch_size).plot(png);
    });
  }
  if (std::ssize(data.class_names) <= most_curves && data.task != Task::segmentation)
    draw_scores(run, predict(model, info, *data.test, batch_size));
}

void report_perplexity(Run& run, const Scores& scores) {
  for (const std::string rows : {"test", "validation"}) {
    const auto loss = scores.find(rows + "_loss");
    run.report(rows + "_perplexity", loss == scores.end() ? Run::Value() : std::exp(loss->second));
  }
}

struct Train {
  std::optional<std::string> model;
  DataFlags source;
  ParallelFlags parallel;
  TrainingFlags training;
  AutoBatchSize batch_size;
  FoldFlags folds;

  Command command() {
    std::vector<Flag> flags = joined({{flag("model", model, formats::text("MODEL"), model_help())},
                                      source.declare(),
                                      training.declare_for_any_data(),
                                      folds.declare(),
                                      parallel.declare()});
    batch_size.extend(flags);
    named(flags, "epochs").help =
        "Length of the schedule [default: by the model and the size of the data]";
    return {.name = "reel-train",
            .help = "Trains a model on a table, on images, on arrays or on text.",
            .examples = {"reel-train --data penguins.csv --target species --out runs/penguins",
                         "reel-train --data photos/ --flip --crop 4 --epochs 40",
                         "reel-train --pretrained hf:timm/resnet18.a1_in1k --data photos/",
                         "reel-train --model 'flatten linear(64) relu linear(classes)' --lr 0.002",
                         "reel-train --model gpt-tiny --data shakespeare.txt --steps 2000",
                         "mpiexec -n 4 --bind-to none reel-train --model alexnet --data fake"},
            .flags = flags,
            .run = std::ref(*this),
            .launched = Launched::as_ranks};
  }

  void operator()(Run& run) {
    run.limit_memory(training.memory_limit.value_or(0));
    const Device device = run.choose_device();
    const SplitNeeds needs = folds.settle(source, training);
    TrainingData data = source.open(run, model, training, needs);
    require_same_data(run.ranks(), data);
    if (!model) model = default_model(data);
    TrainingFlags::Start first = training.settle_start(*model, data, run, device);
    Recipe& recipe = first.recipe;
    recipe.fit.parallel = parallel.settle(run);
    reshape_samples(data, recipe.input);
    batch_size.settle(run, training, recipe, batch_job(recipe, data), device);

    const auto start = [&](const TrainingFlags::Start& how, const TrainingData& on) {
      nn::Model fresh = make_model(how.recipe, on, {.seed = run.common().seed, .device = device});
      // The other ranks get the weights from the first.
      if (run.is_first()) training.load_start(fresh);
      if (run.is_first() && how.features) fit_head(fresh, how.recipe, *how.features);
      return fresh;
    };
    nn::Model network = start(first, data);
    describe(run, network, recipe);

    const ModelInfo info = model_info(recipe, data);
    TrainingJob job{.model = network, .results = score_files(), .settings = settings_of(data)};
    job.results.insert(job.results.end(), {"confusion.png", folds_name});
    job.fit = [&](const Recipe& whole) { return reel::train(network, whole, data); };
    job.save_model = [&](const fs::path& file) { save_model(file, network, info); };
    const FitResult result = train(run, training, recipe, job);

    run.report("model", *model);
    run.report("batch_size", recipe.fit.batch_size);
    if (folds.count) {
      folds.run(run, source, [&](TrainingData part) {
        TrainingFlags::Start next = training.settle_start(*model, part, run, device);
        Recipe& its = next.recipe;
        its.fit.parallel = recipe.fit.parallel;
        its.fit.show_progress = false;
        reshape_samples(part, its.input);
        return Fold{start(next, part), its, part};
      });
      report_training(run, network, result, {});
    } else if (data.task == Task::language) {
      report_perplexity(run, result.scores);
      report_training(run, network, result, {"test_loss", "validation_loss"});
    } else {
      examine(run, network, recipe, data, result.scores);
      report_training(run, network, result, {"test_loss", "validation_loss"});
    }
    parallel.report(run, result);
  }
};

}  // namespace
}  // namespace reel::apps

int main(int argc, char** argv) {
  reel::apps::Train train;
  return run_program(train.command(), argc, argv);
}
