#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "reel/bag/bagging.h"
#include "reel/core/fail.h"
#include "reel/data/subset.h"
#include "reel/io/atomic_file.h"
#include "reel/train/fine_tuning.h"
#include "reel/train/named_models.h"
#include "reel/train/stop_on_signal.h"

#include "bag/cli/scaling_flags.h"
#include "common/command_line.h"
#include "common/data_flags.h"
#include "common/scores.h"
#include "common/training.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

constexpr const char* members_name = "members";
constexpr const char* member_files = "members/+([0-9]).@(safetensors|checkpoint)";
constexpr const char* confusion_name = "confusion.png";

// Another way to give --test-ratio. Rounded, so that 0.8 means 0.2 exactly.
Flag training_ratio_flag(std::optional<double>& test_ratio) {
  Format<double> format = formats::number();
  format.read = [number = format.read](std::string_view text) {
    const double ratio = number(text);
    if (ratio <= 0 || ratio > 1) fail("expected a share above 0 and up to 1, got '{}'", text);
    return std::round((1 - ratio) * 1e12) / 1e12;
  };
  return flag("training-ratio", test_ratio, format,
              "Share of the rows to train on [default: 0.8, unless the data has a test set]")
      .instead_of("test-ratio")
      .unsaved();
}

// Null unless all members have it.
Run::Value of_each(const BaggingResult& result, PredictionScores BaggingScores::* rows,
                   std::optional<double> PredictionScores::* measure) {
  std::vector<double> values;
  for (const MemberReport& member : result.members) {
    const std::optional<double> value = member.scores.*rows.*measure;
    if (!value) return {};
    values.push_back(*value);
  }
  return values;
}

std::string table_of(const BaggingResult& result) {
  const auto row = [](const std::string& name, const BaggingScores& scores) {
    const auto cell = [](const PredictionScores& of) {
      if (of.accuracy) return fmt::format("{:.2f}%", 100 * *of.accuracy);
      return of.rmse ? fmt::format("{:.5g}", *of.rmse) : "-";
    };
    return fmt::format("{:<12}{:>10}{:>12}\n", name, cell(scores.test), cell(scores.out_of_bag));
  };
  std::string table = fmt::format("{:<12}{:>10}{:>12}\n",
                                  result.ensemble.info.class_names.empty() ? "RMSE" : "accuracy",
                                  "test", "out of bag");
  for (const MemberReport& member : result.members) {
    table += row(fmt::format("member {}", member.number), member.scores);
  }
  return table + row("ensemble", result.scores);
}

void report(Run& run, const BaggingResult& result, const Dataset* validation) {
  using Measures = PredictionScores;
  const auto& [test, out_of_bag] = result.scores;
  run.show(table_of(result));
  report_scores(run, test,
                validation ? score(predict(result.ensemble, *validation)) : PredictionScores());
  report_classes(run, test, result.ensemble.info.class_names, "test_");
  save_classes(run, test, result.ensemble.info.class_names);
  run.report("oob_accuracy", out_of_bag.accuracy);
  run.report("member_accuracies", of_each(result, &BaggingScores::test, &Measures::accuracy));
  run.report("member_oob_accuracies",
             of_each(result, &BaggingScores::out_of_bag, &Measures::accuracy));
  run.report("oob_rmse", out_of_bag.rmse);
  run.report("member_rmses", of_each(result, &BaggingScores::test, &Measures::rmse));
  run.report("members", std::ssize(result.members));
  run.report("resumed_members", std::ranges::count(result.members, -1, &MemberReport::rank));
  run.report("unfinished_members",
             std::ranges::count(result.members, false, &MemberReport::finished));
  run.report("parameters", result.ensemble.members.front().parameter_count());
  run.report("seconds", result.seconds);
}

struct Bag {
  std::optional<std::string> model;
  DataFlags source;
  std::optional<std::int64_t> data_size;
  TrainingFlags training;
  BaggingOptions options;
  std::int64_t at_once = 0;
  fs::path output;
  ScalingFlags scaling;

  std::vector<Flag> own_flags() {
    using namespace formats;
    return {
        flag("model", model, text("MODEL"),
             "A name or a description, as for reel-train [default: digits-mlp for images, else "
             "as there]"),
        flag("network-count", options.members, integer(1, 10'000), "Members of the ensemble"),
        flag("data-size", data_size, integer(0),
             "Rows to use, for training and test together [default: 0, for all]"),
        flag("bag-size", options.bag_size, integer(0, 1'000'000'000),
             "Rows that each member draws, with replacement; 0 for the data size"),
        training_ratio_flag(training.split.test_ratio),
        flag("voting", options.voting,
             choice<Voting>({{"soft", Voting::soft}, {"hard", Voting::hard}}),
             "The mean of the members' probabilities, or a vote each"),
        flag("validation-rows", options.validation_rows, integer(0, 1'000'000'000),
             "Out-of-bag rows on which a member is evaluated after each epoch"),
        flag("backend", options.backend,
             choice<BaggingBackend>(
                 {{"threads", BaggingBackend::threads}, {"openmp", BaggingBackend::openmp}}),
             "What runs a process's members"),
        flag("at-once", at_once, integer(0, 1024),
             "The most members that a process trains at once; 0 leaves it to cores and memory"),
        flag("output", output, path(), "The confusion plot, if not confusion.png in --out")
            .output()
            .unsaved(),
    };
  }

  std::vector<Flag> training_flags() {
    std::vector<Flag> flags = training.declare_for_any_data();
    std::erase_if(flags,
                  [](const Flag& f) { return f.name == "profile" || f.name == "log-every"; });
    named(flags, "epochs").help = "Length of each member's schedule [default: 30]";
    named(flags, "validation-ratio").help =
        "Share held out to validate on [default: none, but in a sweep]";
    named(flags, "test-ratio").rival = "training-ratio";
    named(flags, "checkpoint-every").help =
        "Steps between checkpoints of unfinished members [default: none]";
    named(flags, "no-checkpoint").help = "Save only the ensemble, not each member";
    named(flags, "resume").help = "Keep the members in --out, and train those that are missing";
    return flags;
  }

  Command command() {
    return {
        .name = "reel-bag",
        .help = "Trains an ensemble: each member on its own bootstrap sample of the rows.",
        .examples = {"reel-bag -f MNIST_mini.dat -n 15 -s 15000 -b 12000 --out runs/digits",
                     "reel-bag --config runs/digits/config.toml -n 30 --out runs/digits --resume",
                     "mpiexec -n 4 reel-bag -n 64", "reel-bag -n 16 --scaling"},
        .flags = joined({own_flags(), source.declare(), training_flags(), scaling.declare()}),
        .run = std::ref(*this),
        .aliases = {{"data", {"-f", "--file"}},
                    {"network-count", {"-n", "--network_count"}},
                    {"data-size", {"-s", "--data_size"}},
                    {"bag-size", {"-b", "--bag_size"}},
                    {"threads", {"-c", "--cores"}},
                    {"training-ratio", {"-t", "--training_ratio"}},
                    {"epochs", {"-e"}},
                    {"output", {"-o"}}},
        .launched = Launched::as_ranks};
  }

  void operator()(Run& run) {
    run.limit_memory(training.memory_limit.value_or(0));
    options.device = run.choose_device();
    TrainingData data = open_data(run);
    if (data.task == Task::language) fail("the rows of a text overlap, so it cannot be bagged");
    if (data.task == Task::segmentation)
      fail("an ensemble votes on whole images, so masks cannot be bagged");
    if (!model) model = data.input.size() == 3 ? "digits-mlp" : default_model(data);
    if (model == "tabular") model = R"(tabular {"members": 1})";  // the ensemble is this one
    if (!training.steps && !model->starts_with("tabular") && training.pretrained.empty())
      training.epochs = training.epochs.value_or(30);
    const auto [recipe, features] = training.settle_start(*model, data, run, options.device);
    training.fetch_on_each_rank();
    reshape_samples(data, recipe.input);
    Learner learner = make_learner(recipe, data);
    if (features) {
      learner.prepare = [recipe = recipe, features = features](
                            nn::Model& member, const std::vector<std::int64_t>& rows) {
        fit_head(member, recipe, Subset(features, rows));
      };
    }
    if (scaling.asked) {
      if (training.resume) fail("--scaling and --resume exclude each other");
      scaling.measure(run);
      return;
    }

    tell(run, recipe);
    open_folder(run);
    options.settings = loss_settings(recipe);
    if (!training.start().empty()) options.settings["init"] = init_setting(run, training.start());
    const BaggingResult result = train(run, learner, data);
    if (!run.is_first()) return;
    if (training.resume) run.save_config();
    save(run, result);
    run.report("model", model.value_or(""));
    report(run, result, data.validation.get());
    run.report("ranks", std::int64_t{run.ranks().size()});
    run.report("device", to_string(options.device));
  }

  TrainingData open_data(const Run& run) {
    if (source.data == "fake") fail("--data fake has no rows to draw bags from; give real data");
    // A member stops by the rows that it did not draw, and needs none held out for that.
    source.options.most_rows = data_size.value_or(0);
    if (!data_size) source.rows_under_version_1 = 5000;
    TrainingData data =
        source.open(run, model, training,
                    {.stored = training.resume ? members_name : "", .stored_files = member_files});
    data_size = source.options.most_rows;
    return data;
  }

  Learner make_learner(const Recipe& recipe, const TrainingData& data) const {
    Learner learner = learner_for(recipe, data);
    learner.fit.interrupted = StopOnSignal::requested;
    if (training.start().empty()) return learner;
    learner.model = [this, make = learner.model](nn::ModelOptions how) {
      nn::Model member = make(how);
      const Context unlimited({.threads = 1});  // the file only passes through memory
      training.load_start(member);
      return member;
    };
    learner.model({.device = Device::cpu().dry_run()});  // a wrong file is refused now
    return learner;
  }

  void open_folder(Run& run) {
    const auto whole = [](const fs::path& file) {
      return fs::weakly_canonical(fs::absolute(file));
    };
    if (!output.empty() && !run.out().empty() &&
        whole(output) == whole(run.out() / confusion_name)) {
      output.clear();
    }
    if (!output.empty()) run.expect_output(output, confusion_name, training.resume);
    std::vector<std::string> results{
        ensemble_name,    member_files,       "members/+([0-9]).checkpoint.history",
        "members.csv",    "metrics.csv",      confusion_name,
        "validation.png", "ensemble_size.png"};
    std::ranges::copy(score_files(), std::back_inserter(results));
    run.open_folder(results, member_files, training.resume);
  }

  BaggingResult train(const Run& run, const Learner& learner, const TrainingData& data) const {
    BaggingOptions all = options;
    if (all.bag_size == 0) all.bag_size = data.train->size() + data.held_out;
    all.folder = run.folder() / members_name;
    all.save_members = !training.no_checkpoint;
    all.resume = training.resume;
    all.at_once = static_cast<int>(at_once);
    all.ranks = run.ranks();
    run.say(fmt::format("{} members, each on a bag of {} rows", all.members, all.bag_size));

    const StopOnSignal signals;
    try {
      return bag(learner, *data.train, data.test.get(), all);
    } catch (const Error&) {
      if (!StopOnSignal::requested() || training.no_checkpoint) throw;
      fail("interrupted; the finished members are saved; {}",
           run.how_to_continue("--resume --out"));
    }
  }

  void save(Run& run, const BaggingResult& result) const {
    save_ensemble(run.folder() / ensemble_name, result.ensemble);
    write_file(run.folder() / "members.csv", members_csv(result));
    write_file(run.folder() / "metrics.csv", history_csv(result));

    const bool is_tested = result.scores.test.labelled_rows > 0;
    if (!is_tested && result.scores.out_of_bag.labelled_rows == 0) return;
    run.draw("ensemble_size.png", [&](const fs::path& png) { plot_ensemble_size(png, result); });
    draw_scores(run, is_tested ? result.test : result.out_of_bag);
    if (!result.ensemble.info.class_names.empty()) {
      run.draw(confusion_name, [&](const fs::path& png) {
        confusion_matrix(is_tested ? result.test : result.out_of_bag)
            .plot(output.empty() ? png : output,
                  fmt::format("Ensemble of {}, {}", result.members.size(),
                              is_tested ? "on the test set" : "out of bag"));
      });
    }
    if (options.validation_rows == 0 || result.scores.out_of_bag.labelled_rows == 0) return;
    run.draw("validation.png", [&](const fs::path& png) { plot_validation(png, result); });
  }
};

}  // namespace
}  // namespace reel::apps

int main(int argc, char** argv) {
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", /*replace=*/0);  // else streams share 8 queues
  reel::apps::Bag bag;
  return run_program(bag.command(), argc, argv);
}
