#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "reel/core/context.h"
#include "reel/data/file_lock.h"
#include "reel/train/ranks.h"

#include "common/common_flags.h"
#include "common/flag.h"
#include "common/process.h"

namespace reel::apps {

// Files in a run's folder that other commands read.
inline constexpr const char* model_name = "model.safetensors";
inline constexpr const char* ensemble_name = "ensemble.safetensors";
inline constexpr const char* checkpoint_name = "checkpoint.safetensors";

/// One run of a command: its context, its folder, its messages and its summary.
///
/// Several ranks make the same calls, but only rank 0 prints, locks the folder, saves and draws.
class Run {
 public:
  /// `flags` are all of the command's, and go into its config.toml. Ranks whose flags differ
  /// are refused, but each may have its own paths, device and resources.
  Run(std::string name, CommonFlags& common, std::span<const Flag> flags, Ranks ranks);

  const CommonFlags& common() const { return common_; }
  const Ranks& ranks() const { return ranks_; }
  /// Whether this is the process that prints and saves.
  bool is_first() const { return ranks_.rank() == 0; }
  /// Must come before the first tensor.
  void limit_memory(std::int64_t bytes);
  /// Settles what "auto" means, and says so.
  Device choose_device();

  /// On standard error; --quiet silences say() only.
  void say(std::string_view line) const;
  void warn(std::string_view line) const;
  /// A result for people: on standard output, unless --json has that.
  void show(std::string_view text) const;

  /// Fails if `file` holds something, unless --overwrite was given.
  void protect(const std::filesystem::path& file) const;
  /// Fails if `file` could not be written, now or, if it lies in --out, once that is made.
  void expect_writable(const std::filesystem::path& file) const;
  /// The same for the run's folder, for a command with long work before it opens that.
  void expect_writable_folder() const;
  /// Makes the folder and saves config.toml there. `results` are the other files that the command
  /// may write. Call it once the input is known to be good, and before the real work. No other run
  /// can open the folder until this one ends.
  std::filesystem::path open_folder(const std::vector<std::string>& results);
  /// The same for --resume. A folder that holds `checkpoint` is left as it is, config.toml too,
  /// since the run may yet be refused. In any other, only a model is protected.
  std::filesystem::path resume_folder(const std::vector<std::string>& results,
                                      const std::string& checkpoint);
  /// For a folder that the library has opened, and that other runs may share. Saves config.toml.
  void adopt_folder(const std::filesystem::path& folder, const std::vector<std::string>& results);
  /// Empty until one of those has opened it.
  const std::filesystem::path& folder() const { return folder_; }
  void save_config() const;
  /// For a message: "to continue, run the same command with --resume --out FOLDER".
  std::string how_to_continue(std::string_view flags) const;
  /// Has `draw` make a picture in the folder. A failure costs the pictures and one warning.
  void draw(const std::string& name, const std::function<void(const std::filesystem::path&)>& draw);

  /// Any JSON value, as its text.
  struct JsonText {
    std::string text;
  };
  /// std::monostate is JSON's null, for what was not measured. Only JSON shows a list or JsonText.
  using Value = std::variant<std::monostate, std::int64_t, double, std::string, std::vector<float>,
                             std::vector<double>, JsonText>;
  void report(std::string key, Value value);
  template <class T>
  void report(std::string key, const std::optional<T>& value) {
    report(std::move(key), value ? Value(*value) : Value());
  }
  /// Call it when the command has succeeded. Prints the summary.
  void finish() const;

 private:
  int threads() const;
  void describe_ranks() const;
  void on_first_rank(const std::function<void()>& open);
  void claim_folder(const std::vector<std::string>& results);
  void start_afresh();
  std::string summary_as_json() const;
  std::string summary_as_text() const;

  std::string name_;
  CommonFlags& common_;
  std::span<const Flag> flags_;
  Ranks ranks_;
  std::optional<Context> context_;
  std::filesystem::path folder_;
  std::optional<FileLock> lock_;
  std::optional<ExitOnSignal> signals_;
  std::string config_name_ = "config.toml";
  std::vector<std::string> results_;
  std::string model_name_;  // the result that is a model or an ensemble, if there is one
  bool can_draw_;
  std::vector<std::pair<std::string, Value>> summary_;
};

}  // namespace reel::apps
