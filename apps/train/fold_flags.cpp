#include "train/fold_flags.h"

#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"

namespace reel::apps {

std::vector<Flag> FoldFlags::declare() {
  return in_group(
      "Cross-validation",
      {flag("folds", count, formats::integer(2, 1000),
            "Train on all rows, and give the mean and spread of the scores over N folds")});
}

SplitNeeds FoldFlags::settle(const DataFlags& source, TrainingFlags& training) const {
  if (!count) return training.split_needs();
  if (training.split.test_ratio.value_or(0) != 0 || !source.options.test_data.empty()) {
    fail("--folds draws its own test rows, so it excludes --test-ratio and --test-data");
  }
  if (source.data == "fake" || std::filesystem::is_fifo(source.data)) {
    fail("--folds reads the data for each fold, so it cannot be fake or a pipe");
  }
  training.split.test_ratio = 0;
  SplitNeeds needs = training.split_needs();
  if (needs.chooses && source.options.validation_data.empty()) {
    training.split.validation_ratio =
        training.split.validation_ratio.value_or(default_validation_ratio);
  }
  return needs;
}

void FoldFlags::run(Run& run, const DataFlags& source,
                    const std::function<Fold(TrainingData)>& prepare) const {
  DataOptions options = source.settled;
  options.folds = count.value_or(0);
  const CrossValidation result = cross_validate(options.folds, [&](std::int64_t fold) {
    run.say(fmt::format("fold {} of {}", fold + 1, options.folds));
    options.fold = fold;
    return prepare(open_data(source.data, options));
  });
  if (run.is_first()) write_file(run.folder() / folds_name, result.csv());
  run.report("folds", options.folds);
  const Scores deviations = result.deviation();
  for (const auto& [name, mean] : result.mean()) {
    run.report(name, mean);
    run.report(name + "_std", deviations.at(name));
  }
}

}  // namespace reel::apps
