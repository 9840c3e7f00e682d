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

Settings settings_in(const fs::path& file) {
  try {
    return read_config(file, "", {});
  } catch (const Error&) {
    return {};  // it is missing, or not one that reel saved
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

void SplitFlags::recall_split(const Run& run, const fs::path& init, const fs::path& data,
                              DataSchema& schema) {
  if (version == 1 || schema.preprocessing.empty() || schema.preprocessing.contains("seen")) return;
  fs::path folder = fs::absolute(init).parent_path();
  if (folder.filename() == "members") folder = folder.parent_path();
  const Settings earlier = run.is_first() ? settings_in(folder / config_name) : Settings();
  const auto setting = [&](const char* key) {
    const auto found = earlier.find(key);
    const bool is_set = found != earlier.end() && !found->second.values.empty();
    return run.ranks().broadcast(is_set ? found->second.values.front() : "");
  };
  schema.test_ratio = test_ratio;
  if (const std::string its_seed = setting("seed"); !its_seed.empty()) {
    if (!split_seed) seed = formats::seed().read(its_seed);
    const auto name = [](const fs::path& path) {
      return (fs::absolute(path) / "").parent_path().filename();
    };
    if (const fs::path its_data = setting("data"); its_data.empty() || name(its_data) != name(data))
      return;
    const std::string ratio = setting("test-data").empty() ? setting("test-ratio") : "0";
    schema.test_ratio = ratio.empty() ? std::nullopt : std::optional(formats::share().read(ratio));
    schema.split_seed = formats::seed().read(its_seed);
  } else {
    schema.split_seed = seed;
    run.warn(
        fmt::format("{} records neither its rows nor its seed; unless its run split this data "
                    "with the seed {}, pass --split-seed",
                    init.string(), seed));
  }
}

std::optional<std::int64_t> SplitFlags::asked_version(const Run& run) const {
  const auto swept = from_environment(run, "REEL_DATA_VERSION", formats::integer(1, data_version));
  return given_version ? given_version : swept;
}

void SplitFlags::settle(const Run& run, const SplitNeeds& needs, double default_validation_ratio) {
  is_swept = from_environment(run, "REEL_VALIDATE", formats::integer(0, 1)) == 1;
  const auto swept_seed = from_environment(run, "REEL_SPLIT_SEED", formats::seed());

  if (!split_seed) split_seed = swept_seed;
  given_version = asked_version(run);

  version = static_cast<int>(given_version.value_or(run.ranks().min(stored_version(run, needs))));
  seed = split_seed.value_or(run.common().seed);
  if (version == 1) {
    run.say("the data is read and split under version 1 of the rules, as this work was begun");
    if (!given_version) seed = run.common().seed;
  } else if (!needs.has_validation_data && (is_swept || (needs.chooses && test_ratio != 0))) {
    validation_ratio = validation_ratio.value_or(default_validation_ratio);
  }
}

}  // namespace reel::apps
