#include <algorithm>

#include "reel/core/fail.h"
#include "reel/data/stored_data.h"
#include "reel/train/result_folder.h"
#include "reel/train/validation_options.h"

namespace reel {

namespace fs = std::filesystem;

bool needs_validation(const FitOptions& options) {
  const bool chooses =
      options.patience > 0 || options.schedule.kind == ScheduleOptions::Kind::plateau;
  return chooses && options.monitor.score != "train_loss";
}

int data_version_of(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) {
    for (const fs::path& file : fs::directory_iterator(path)) {
      if (file.extension() == ".safetensors" || file.extension() == ".checkpoint") {
        return data_version_of(file);
      }
    }
  }
  if (!fs::is_regular_file(path, error)) return data_version;
  try {
    const bool is_old =
        !stored_setting(path, "seed").empty() && stored_setting(path, data_version_setting).empty();
    return is_old ? 1 : data_version;
  } catch (const Error&) {
    return data_version;  // resuming from it will tell what is wrong
  }
}

int data_version_for(const FitOptions& options, int version) {
  const Ranks& ranks = options.parallel.ranks;
  if (options.checkpoint.resume && ranks.rank() == 0) {
    version = std::min(version, data_version_of(options.checkpoint.file));
  }
  return static_cast<int>(ranks.min(std::int64_t{version}));
}

std::string validation_twin(const std::string& score) {
  if (score.starts_with("validation_")) return score;
  return "validation_" + score.substr(score.starts_with("test_") ? 5 : 0);
}

void watch_validation(FitOptions& options, bool has_validation) {
  if (!needs_validation(options)) return;
  std::string& score = options.monitor.score;
  if (score.empty()) {
    score = has_validation ? "validation_loss" : "train_loss";
  } else if (has_validation) {
    score = validation_twin(score);
  } else {
    fail("there are no validation rows on which to watch {}; see --validation-ratio", score);
  }
}

}  // namespace reel
