#include "common/any_model.h"

#include "reel/core/fail.h"
#include "reel/sweep/sweep.h"
#include "reel/train/pretrained.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

fs::path model_file_in(const Run& run, const fs::path& model) {
  if (!fs::is_directory(model)) return model;
  const fs::path folder = best_run_in(model).value_or(model);
  if (folder != model) run.say("the sweep's best run: " + folder.string());
  fs::path ensemble = folder / ensemble_name;
  if (!fs::exists(ensemble)) return folder / model_name;
  if (fs::exists(folder / model_name)) {
    fail("{} holds both a model and an ensemble; name the file", folder.string());
  }
  return ensemble;
}

}  // namespace

Ensemble load_any_model(const Run& run, const fs::path& model, Device device) {
  if (!is_pretrained_source(model)) return load_ensemble(model_file_in(run, model), device);
  SavedModel saved = load_pretrained(model, device, !run.common().quiet);
  Ensemble one{.info = saved.info};
  one.members.push_back(std::move(saved.model));
  return one;
}

}  // namespace reel::apps
