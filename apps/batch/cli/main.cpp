#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "reel/batch/search.h"
#include "reel/chess/training.h"
#include "reel/core/units.h"
#include "reel/train/named_models.h"

#include "chess/flags/game_flags.h"
#include "common/batch_size.h"
#include "common/command_line.h"
#include "common/data_flags.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;
using Kind = BatchTry::Kind;

constexpr const char* table_name = "tries.csv";
constexpr const char* picture_name = "batch_size.png";

void report(Run& run, const BatchSearch& search) {
  const auto count = [&](Kind kind) {
    return std::ranges::count(search.tries, kind, &BatchTry::kind);
  };
  const auto seconds = [&](Kind kind) {
    double total = 0;
    for (const BatchTry& attempt : search.tries)
      total += attempt.kind == kind ? attempt.seconds : 0;
    return total;
  };
  const bool is_timed = search.fastest > 0;
  run.report("largest", search.largest);
  run.report("limited_by", std::string(to_string(search.limited_by)));
  run.report("peak_bytes", search.peak_bytes);
  run.report("memory_limit", search.limit.bytes);
  run.report("fastest", is_timed ? search.fastest : Run::Value());
  run.report("recommended", is_timed ? search.recommended : Run::Value());
  run.report("tries", count(Kind::real_steps));
  run.report("try_seconds", seconds(Kind::real_steps));
  run.report("dry_runs", count(Kind::dry_run));
  run.report("dry_run_seconds", seconds(Kind::dry_run));
  run.report("timing_seconds", is_timed ? seconds(Kind::timing) : Run::Value());
}

struct Search {
  std::optional<std::string> model;
  BatchSearchOptions options;
  bool largest_only = false;
  DataFlags source;
  ChessFlags games;
  TrainingFlags training;
  AutoBatchSize unused_size;

  Command command() {
    using namespace formats;
    const auto method =
        choice<BatchMethod>({{"predict", BatchMethod::predict}, {"probe", BatchMethod::probe}});
    std::vector<Flag> flags{
        flag("model", model, text("MODEL"),
             "A name or a description, as for reel-train or reel-chess [default: as they do]"),
        flag("method", options.method, method, "Dry runs and one real try, or real tries only"),
        flag("start", options.start, integer(1, options.max), "The first size to try"),
        flag("max", options.max, integer(1, options.max), "The largest size to try"),
        toggle("largest-only", largest_only, "Skip the timing")};
    flags = joined({flags, source.declare(), in_group("Chess", games.declare()),
                    training.declare_for_any_data(registered(chess::loss_names))});
    unused_size.extend(flags);
    named(flags, "loss").help = "What to minimise [default: as they do]";
    named(flags, "data").help = "What reel-train or reel-chess train takes [default: as they do]";
    named(flags, "batch-size").help =
        "Has no effect, so that a training run's flags can be given as they are";
    named(flags, "time-limit").help =
        fmt::format("The most to spend on timing [default: {}s]", options.timing_seconds);
    named(flags, "memory-limit").help =
        "The most memory for tensors [default: what is free, less a margin]";
    return {.name = "reel-batch",
            .help = "Finds the largest batch that fits in memory, and the fastest.",
            .examples = {"reel-batch --model deep-conv --data fake --memory-limit 2GiB",
                         "reel-batch --model chess-conv --data random.games --largest-only",
                         "reel-batch --data photos/ --optimizer sgd --method probe"},
            .flags = flags,
            .run = std::ref(*this)};
  }

  // Whether the run is one for reel-chess. reel-train adapts the chess models to other data.
  bool is_chess() const {
    if (games.planes || games.positions || games.picks_rare || chess::is_games_file(source.data))
      return true;
    const bool has_other_data =
        (!source.data.empty() && source.data != "fake") || source.input_shape || source.classes;
    return !has_other_data && std::ranges::count(chess::named_models(), model, &Recipe::name) > 0;
  }

  BatchJob chess_job(Run& run) {
    const Recipe recipe = games.recipe(run, model, training);
    const bool is_fake = source.data == "fake";
    const chess::Workload workload =
        is_fake ? chess::Workload()
                : games.read(run, source.data, recipe, training).workload(games.games.value_or(0));
    return chess::batch_job(training.settle(recipe, run), workload);
  }

  BatchJob supervised_job(Run& run) {
    TrainingData data = source.open(run, model, training, training.split_needs());
    if (!model) model = default_model(data);
    const Recipe recipe = training.settle(recipe_for(*model, data), data, run);
    reshape_samples(data, recipe.input);
    return batch_job(recipe, data);
  }

  void operator()(Run& run) {
    run.limit_memory(training.memory_limit.value_or(0));
    options.device = run.choose_device();
    options.timing_seconds =
        largest_only ? 0
                     : training.with_fields({.time_limit_seconds = options.timing_seconds})
                           .time_limit_seconds;
    options.on_try = [&](const BatchTry& attempt) { run.say(to_string(attempt)); };
    const BatchJob job = is_chess() ? chess_job(run) : supervised_job(run);
    const fs::path folder = run.open_folder({table_name, picture_name});

    const BatchSearch search = search_batch_size(job, options);
    run.say(fmt::format("limit: {} ({})", format_bytes(search.limit.bytes), search.limit.source));
    search.save_csv(folder / table_name);
    const std::string name = model.value_or("");
    const std::string title = fmt::format("{} on {}", name, describe(options.device));
    run.draw(picture_name, [&](const fs::path& png) { search.plot(png, title); });
    run.report("model", name);
    report(run, search);
    run.report("device", to_string(options.device));
  }
};

}  // namespace
}  // namespace reel::apps

int main(int argc, char** argv) {
  reel::apps::Search search;
  return run_program(search.command(), argc, argv);
}
