#include <functional>
#include <iostream>

#include "reel/bag/ensemble.h"
#include "reel/core/fail.h"
#include "reel/core/stopwatch.h"
#include "reel/data/arrays.h"
#include "reel/data/sample_keys.h"
#include "reel/io/atomic_file.h"
#include "reel/nn/inference.h"

#include "common/any_model.h"
#include "common/command_line.h"
#include "common/data_flags.h"
#include "common/scores.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

constexpr const char* csv_name = "predictions.csv";
constexpr const char* plot_name = "predictions.png";

// Standard output is the CSV's alone.
void print_csv(const std::string& csv, const PredictionScores& scores) {
  print(csv);
  for (const auto& [name, value] : by_name(scores)) {
    if (!value) continue;
    std::cerr << fmt::format("{} {:.5g} on {} labelled rows\n", name, *value, scores.labelled_rows);
  }
  if (const auto baseline = scores.accuracy ? scores.baseline_accuracy : scores.baseline_rmse) {
    std::cerr << fmt::format("the constant answer would score {:.5g}\n", *baseline);
  }
}

struct Predict {
  fs::path model, data, output;
  std::int64_t batch_size = 64;
  std::optional<Voting> voting;
  ReadOptions read;

  Command command() {
    using namespace formats;
    std::vector<Flag> flags{
        flag("model", model, pretrained("MODEL"), any_model_help).positional(),
        flag("data", data, formats::data("DATA"), "Data of the kind that the model was trained on")
            .positional(),
        flag("output", output, path(), "Write the CSV here, not to standard output")
            .with_letter("o")
            .output(),
        list("keep", read.table.keep, text("COLUMN"),
             "Columns of a table to copy into the output, such as id,name"),
        flag("batch-size", batch_size, integer(1, 1'000'000'000), "Samples at a time"),
        flag("voting", voting, choice<Voting>({{"soft", Voting::soft}, {"hard", Voting::hard}}),
             "Of an ensemble: the mean probabilities, or a vote each [default: as it was saved]"),
    };
    named(flags, "keep").is_greedy = false;
    return {
        .name = "reel-predict",
        .help = "Prints a trained model's predictions as CSV, and its score if there are labels.",
        .examples = {"reel-predict runs/penguins new.csv > predictions.csv",
                     "reel-predict runs/signs/model.safetensors photos/ -o predictions.csv"},
        .flags = joined({flags, declare_read_flags(read)}),
        .run = std::ref(*this)};
  }

  void operator()(Run& run) const {
    if (!output.empty() && read.table.keep.empty()) run.expect_output(output, csv_name);
    const Device device = run.choose_device();
    Ensemble ensemble = load_any_model(run, model, device);
    ensemble.voting = voting.value_or(ensemble.voting);
    const ModelInfo& info = ensemble.info;
    const NewData rows =
        open_new_data(data, info.description.input, info.preprocessing, info.class_names, read);
    tell(run, rows.report);

    if (rows.kept.empty() && !read.table.keep.empty()) fail("--keep is for the columns of a table");
    if (info.preprocessing.contains(masks_key)) return write_masks(run, ensemble, *rows.rows);
    const Stopwatch clock;
    const Predictions predictions = predict(ensemble, *rows.rows, batch_size);
    const double seconds = clock.seconds();
    const std::string csv = to_csv(predictions, rows.files, rows.kept);
    if (!output.empty() && !rows.kept.empty())
      run.expect_output(output, csv.substr(0, csv.find('\n') + 1));
    const bool prints_csv = output.empty() && !run.common().json;
    const fs::path file = save(run, predictions, csv);
    const PredictionScores scores = score(predictions);
    if (prints_csv) {
      print_csv(csv, scores);
      return;
    }
    run.report("rows", rows.rows->size());
    run.report("labelled_rows", scores.labelled_rows);
    for (const auto& [name, value] : by_name(scores)) run.report(name, value);
    report_baselines(run, scores);
    report_classes(run, scores, info.class_names, "");
    run.report("examples_per_second", double(rows.rows->size()) / seconds);
    run.report("output", file.string());
  }

  void write_masks(Run& run, const Ensemble& ensemble, const Dataset& rows) const {
    if (output.extension() != ".npy")
      fail("this model predicts masks; name their file with -o FILE.npy");
    if (!run.common().out.empty()) run.open_folder({});  // -o may lie there
    const nn::Model& network = ensemble.members.at(0);
    const nn::Inference inference(network);
    const std::int64_t at_once = std::min<std::int64_t>(batch_size, 8);
    save_npy(output, predict_masks(network, ensemble.info, rows, at_once));
    const bool has_labels = rows.empty_batch(1, Device::cpu().dry_run()).y.defined();
    const PredictionScores scores =
        has_labels ? score(network, ensemble.info, rows, at_once) : PredictionScores();
    run.report("rows", rows.size());
    for (const auto& [name, value] : by_name(scores)) run.report(name, value);
    run.report("output", output.string());
  }

  // Returns the CSV's file, if it has one.
  fs::path save(Run& run, const Predictions& predictions, const std::string& csv) const {
    const bool keeps_csv = output.empty() && (!run.common().out.empty() || run.common().json);
    if (keeps_csv || !run.common().out.empty()) {
      std::vector<std::string> results = score_files();
      results.emplace_back(plot_name);
      if (keeps_csv) results.emplace_back(csv_name);
      run.open_folder(results);
      if (score(predictions).accuracy) {
        run.draw(plot_name, [&](const fs::path& png) { confusion_matrix(predictions).plot(png); });
      }
      draw_scores(run, predictions);
      save_classes(run, score(predictions), predictions.class_names);
    }
    if (keeps_csv) write_file(run.folder() / csv_name, csv);
    if (!output.empty()) write_file(output, csv);
    run.commit();
    return keeps_csv ? run.folder() / csv_name : output;
  }
};

}  // namespace
}  // namespace reel::apps

int main(int argc, char** argv) {
  reel::apps::Predict predict;
  return run_program(predict.command(), argc, argv);
}
