#include "common/split_flags.h"

#include <cstdlib>

#include "reel/core/fail.h"
#include "reel/train/validation.h"

#include "common/config_file.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

// The first rank's, since a launcher need not pass it to other machines.
template <class T>
std::optional<T> from_environment(const Run& run, const char* name, const Format<T>& format) {
  const char* own = std::getenv(name);
  const std::string text = run.ranks().broadcast(own == nullptr ? "" : own);
  if (text.empty()) return {};
  try {
    return format.read(text);
  } catch (const Error& error) {
    fail("{}: {}", name, error.what());
  }
}

int stored_version(const Run& run, const SplitNeeds& needs) {
  fs::path place = run.common().out;
  if (!run.is_first() || needs.stored.empty() || place.empty()) return data_version;
  if (fs::exists(place / pending_name)) place = run.place_to_resume(needs.stored_files);
  return place.empty() ? data_version : data_version_of(place / needs.stored);
}

}  // namespace

std::vector<Flag> SplitFlags::declare(double default_test_ratio, double default_validation_ratio) {
  using namespace formats;
  return {
      flag("test-ratio", test_ratio, share(),
           fmt::format("Share held out; 0 trains on everything [default: {}]", default_test_ratio)),
      flag("validation-ratio", validation_ratio, share(),
           fmt::format("Share held out for --patience, plateau and sweeps to choose on\n"
                       "[default: {} if one of them does]",
                       default_validation_ratio)),
      flag("split-seed", split_seed, formats::seed(), "Draws the held-out rows [default: --seed]"),
      flag("data-version", given_version, integer(1, data_version),
           "Read and split as an earlier reel did [default: as the checkpoint was, or the newest]"),
  };
}

void SplitFlags::follow(const Run& run, const fs::path& init, const ModelInfo& info) {
  if (info.preprocessing.contains("seen") || split_seed) return;
  std::string earlier = "0";
  fs::path folder = fs::absolute(init).parent_path();
  if (folder.filename() == "members") folder = folder.parent_path();
  if (run.is_first() && fs::exists(folder / config_name)) {
    try {
      earlier = read_config(folder / config_name, "", {}).at("seed").values.at(0);
    } catch (const std::exception&) {
      run.warn(fmt::format("{} tells no seed", (folder / config_name).string()));
    }
  }
  split_seed = formats::seed().read(run.ranks().broadcast(earlier));
  run.say(fmt::format("{} does not record its rows; splitting with the seed {}, as its run did",
                      init.string(), earlier));
}

void SplitFlags::settle(const Run& run, const SplitNeeds& needs, double default_validation_ratio) {
  const auto is_swept = from_environment(run, "REEL_VALIDATE", formats::integer(0, 1));
  const auto swept_seed = from_environment(run, "REEL_SPLIT_SEED", formats::seed());
  const auto swept_version =
      from_environment(run, "REEL_DATA_VERSION", formats::integer(1, data_version));
  if (!split_seed) split_seed = swept_seed;
  if (!given_version) given_version = swept_version;

  version = static_cast<int>(given_version.value_or(run.ranks().min(stored_version(run, needs))));
  seed = split_seed.value_or(run.common().seed);
  if (version == 1) {
    run.say("the data is read and split under version 1 of the rules, as this work was begun");
    if (!given_version) seed = run.common().seed;
  } else if (!needs.has_validation_data && (is_swept == 1 || (needs.chooses && test_ratio != 0))) {
    validation_ratio = validation_ratio.value_or(default_validation_ratio);
  }
}

}  // namespace reel::apps
