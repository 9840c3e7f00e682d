// Models, ensembles, checkpoints and sweep journals. Their seeds are the samples of tests/formats.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/fail.h"
#include "reel/io/safetensors.h"
#include "reel/kernels/tensors.h"

#include "entries.h"
#include "formats/jobs.h"
#include "fuzz/target.h"
#include "report.h"
#include "results.h"

namespace reel::fuzz {
namespace {

namespace fs = std::filesystem;

// These targets look at what a valid safetensors file holds, so their input is that as text, with
// tabs between fields. A line is a key and its value, or a tensor's name, dtype, shape and values.
std::string as_text(const TensorFile& file) {
  std::string text;
  for (const auto& [key, value] : file.metadata) text += fmt::format("{}\t{}\n", key, value);
  for (const auto& [name, tensor] : file.tensors) {
    text += fmt::format("{}\t{}\t{}\t{:.2g}\n", name, to_string(tensor.dtype()),
                        fmt::join(tensor.shape(), " "), fmt::join(tensor.to_vector<double>(), " "));
  }
  return text;
}

Tensor tensor_from(std::string_view dtype, const Shape& shape, std::string_view numbers) {
  if (shape.numel() > 1000) fail("the tensor is of no interest");
  std::vector<double> values(shape.numel());
  for (double& value : values) {
    value = std::strtod(std::string(take_until(numbers, ' ')).c_str(), nullptr);
  }
  for (const DType known : {DType::float32, DType::int64, DType::uint8}) {
    if (dtype == to_string(known)) return cast(Tensor::from(values, shape), known);
  }
  return Tensor::from(values, shape);
}

fs::path write_from_text(std::string_view text, const fs::path& path) {
  TensorFile file;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    const std::string name(take_until(line, '\t'));
    const std::string_view value = take_until(line, '\t');
    if (line.empty()) {
      file.metadata[name] = value;
    } else {
      const Shape shape = shape_from(take_until(line, '\t'));
      file.tensors[name] = tensor_from(value, shape, line);
    }
  }
  save_safetensors(path, file);
  return path;
}

std::string sample_as_text(const char* name) {
  return as_text(load_safetensors(samples::path_of(name)));
}

// As reel-predict, which takes a model for an ensemble of one.
void run_model(std::string_view input, const TempFolder& scratch) {
  const fs::path path = write_from_text(input, scratch / "model");
  const Ensemble ensemble = load_ensemble(path);
  if (ensemble.members.size() == 1) load_model(path);

  const ModelInfo& info = ensemble.info;
  fs::path rows = samples::path_of("flowers.csv");
  if (!info.preprocessing.contains("table")) {
    rows = scratch / "rows";
    save_safetensors(rows, {{{"x", ones({2, 1, 2, 2})}, {"y", arange(2)}}});
  }
  const NewData data =
      open_new_data(rows, info.description.input, info.preprocessing, info.class_names);
  const Predictions predictions = predict(ensemble, *data.rows);
  score(predictions);
  to_csv(predictions);
  if (!info.class_names.empty()) confusion_matrix(predictions);
}

Inputs model_seeds(const TempFolder& scratch) {
  Inputs seeds{sample_as_text("model-v1.safetensors"), sample_as_text("ensemble-v1.safetensors")};
  const auto add = [&](const ModelInfo& info) {
    save_model(scratch / "model", nn::build_model(info.description), info);
    seeds.push_back(as_text(load_safetensors(scratch / "model")));
  };
  add({{"conv(1, 2) flatten sigmoid", {1, 2, 2}, 2},
       {{"shape", "1,2,2"}, {"loss", "bce"}},
       {"0", "1"}});
  const TrainingData data =
      open_data(samples::path_of("flowers.csv"), {.columns = {.target = "length"}});
  add(model_info({.description = "linear(1)", .input = data.input, .loss = "mse"}, data));
  return seeds;
}

void run_checkpoint(std::string_view input, const TempFolder& scratch) {
  static const TrainingData data = samples::flowers();
  samples::train_flowers(data, write_from_text(input, scratch / "checkpoint")).observer.csv();
}

Inputs checkpoint_seeds(const TempFolder&) { return {sample_as_text("checkpoint-v1.safetensors")}; }

// The input has an entry on each line. A worker's steps follow, without its threads and waits.
void run_journal(std::string_view input, const TempFolder& scratch) {
  for (int number = 1; number == 1 || !input.empty(); ++number) {
    scratch.write(fmt::format("{:06}.json", number), take_until(input, '\n'));
  }
  sweeps::Journal journal(scratch.path(), "worker");
  const sweeps::State& state = journal.state();
  if (state.definition.repeats > 100) return;  // sound, but slow
  const sweeps::Schedule round = sweeps::schedule(state, true);
  const SweepResult result = sweeps::summarize(state, round, scratch.path());
  sweeps::write_tables(result);
  sweeps::write_report(result, false);
  to_string(result);
  if (const auto values = sweeps::choose_point(state)) {
    const sweeps::Task task{std::ssize(state.trials) + 1, 0, state.definition.first_stop()};
    try {
      journal.start(task, *values);
    } catch (const Error& error) {
      expect(false, error.what());
    }
  }
}

// Enough trials for TPE to choose the next, and for a second round of halving.
std::string journal_of_tpe() {
  using namespace sweeps;
  State state;
  std::string text;
  const auto add = [&](const std::string& entry) {
    apply_entry(state, entry, "seed");
    text += entry + '\n';
  };
  add(define_entry(define(
      {{.name = "lr", .range = SettingRange{0.001, 1, true}}, {.name = "a", .values = {"p", "q"}}},
      {{"run"}}, {.maximize = "s", .search = Search::tpe, .halving = HalvingOptions{1, 9}})));
  for (std::int64_t trial = 1; trial <= 10; ++trial) {
    const std::vector<SettingValue> values =
        choose_point(state).value_or(std::vector<SettingValue>());
    add(start_entry({trial, 0, 1}, "w", &values));
    add(finish_entry({trial, 0, 1}, {.metrics = {{"s", double(trial)}}}));
  }
  add(finish_entry({10, 0, 3}, {.status = TrialStatus::timeout}));
  add(retry_entry());
  return text;
}

Inputs journal_seeds(const TempFolder&) {
  std::string sample;
  for (int number = 1; number <= 5; ++number) {
    sample += contents_of(samples::path_of(fmt::format("journal-v1/{:06}.json", number)));
  }
  return {sample, journal_of_tpe()};
}

}  // namespace

std::vector<Target> training_targets() {
  return {{"model", run_model, model_seeds},
          {"checkpoint", run_checkpoint, checkpoint_seeds},
          {"journal", run_journal, journal_seeds}};
}

}  // namespace reel::fuzz
