// What a program may replace: never a file that reel did not write, never one of its inputs, and
// never earlier results before the new run has succeeded.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/io/file_lock.h"

namespace reel {

// Files in a run's folder that other commands read.
inline constexpr const char* model_name = "model.safetensors";
inline constexpr const char* ensemble_name = "ensemble.safetensors";
inline constexpr const char* checkpoint_name = "checkpoint.safetensors";
inline constexpr const char* config_name = "config.toml";
/// The folder within it where a run works that is to replace the results there.
inline constexpr const char* pending_name = "reel-pending";

using Paths = std::vector<std::filesystem::path>;

struct ResultOptions {
  std::filesystem::path folder;
  /// All that the run may write: names, or the shell's patterns, as in
  /// "members/*".
  std::vector<std::string> results;
  /// The files and folders that it reads.
  Paths inputs;
  /// The pattern of the results that a run resumes from, if it can.
  std::string checkpoint;
  /// Where the run continues: `folder`, or its pending folder. Empty for a new run.
  std::filesystem::path resume_in;
  bool overwrite = false;
  /// Whether other processes write the same results at the same time.
  bool shared = false;

  /// Whether this file, which need not exist, is one of the results.
  bool includes(const std::filesystem::path& file) const;
};

/// A run's hold on its folder. The run works in the folder itself, unless it is to replace earlier
/// results: those stay as they are until commit(), however the run ends.
class ResultFolder {
 public:
  /// Makes the folder. A refusal changes no file.
  explicit ResultFolder(ResultOptions options);
  ~ResultFolder();
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;

  /// Where to write; after commit(), where the results are.
  const std::filesystem::path& path() const { return path_; }
  bool is_pending() const { return path_ != options_.folder; }
  /// The files there that the run resumes from.
  Paths checkpoints() const;
  /// For a program to remove when a signal ends it. Empty if the folder is shared.
  std::filesystem::path lock_file() const;

  /// Call it when the run has succeeded. If it is cut short, the next run there completes it.
  void commit();

 private:
  std::vector<std::string> replaceable(const std::filesystem::path& place) const;
  void open_record(const std::vector<std::string>& earlier);

  ResultOptions options_;
  std::filesystem::path path_;
  std::optional<FileLock> lock_;
  std::function<void()> restore_record_;
};

/// Whether reel wrote the file of this name in a run's folder, as it is now.
bool reel_wrote(const std::filesystem::path& folder, const std::string& name);

/// Fails unless a file outside the results may be written. It may if it is missing or empty, or
/// with `overwrite` if it holds what reel writes under the name `kind`, such as "predictions.csv".
void expect_replaceable(const std::filesystem::path& file, const std::string& kind,
                        const Paths& inputs, bool overwrite);

/// Records all that a folder holds as reel's, as after a sweep's trial.
void record_all(const std::filesystem::path& folder);
/// Empties the folder `inner` within `folder`, unless it holds a file that reel did not write.
void remove_results(const std::filesystem::path& folder, const std::filesystem::path& inner);

/// A run's settings as it saves them, in lines of "name = value".
struct SavedSettings {
  std::string file, text;
};

/// Where --resume continues: the pending run if the settings are rather its, else the folder's.
/// Results without a checkpoint cannot be continued: that is an Error that shows how the settings
/// differ, or with `overwrite` an empty path.
std::filesystem::path place_to_resume(const std::filesystem::path& folder,
                                      const std::string& checkpoint, const SavedSettings& settings,
                                      bool overwrite);

/// A setting that a checkpoint or an ensemble's member was trained with; empty if it has none.
std::string stored_setting(const std::filesystem::path& file, std::string_view name);

}  // namespace reel
