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
#include "reel/distributed/ranks.h"
#include "reel/train/result_folder.h"

#include "common/common_flags.h"
#include "common/flag.h"
#include "common/process.h"

namespace reel::apps {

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
  /// A result for people: on standard output above the summary, unless --json has that.
  void show(std::string_view text);

  /// Fails unless the file of an -o flag could be written, and may be: see expect_replaceable.
  void expect_output(const std::filesystem::path& file, const std::string& kind,
                     bool resume = false);
  /// Fails if the run's folder could not be written, for a command with long work before it opens
  /// that.
  void expect_writable_folder() const;
  /// Opens a ResultFolder and saves config.toml there. `results` are the other files that the
  /// command may write, and `checkpoint` those of them that it can resume from. Call it once the
  /// input is known to be good, and before the real work. A run that does resume saves no
  /// config.toml yet, since its checkpoint may refuse it. Returns folder().
  std::filesystem::path open_folder(std::vector<std::string> results,
                                    const std::string& checkpoint = {}, bool resume = false);
  /// Where --resume would continue; empty if it would start anew. For the first rank.
  std::filesystem::path place_to_resume(const std::string& checkpoint) const;
  /// Whether the run resumes from a checkpoint that has this setting. Every rank calls it.
  bool resumes_with(std::string_view setting, std::string_view value) const;
  /// For a folder that the library opens, and that other runs may share: a check before that, and
  /// what saves config.toml afterwards.
  void expect_to_adopt_folder() const;
  void adopt_folder(const std::filesystem::path& folder, const std::vector<std::string>& results);
  /// Where to write. Empty until the folder is open; it is not --out while earlier results wait
  /// there to be replaced.
  const std::filesystem::path& folder() const { return folder_; }
  /// The folder that has the results in the end.
  std::filesystem::path out() const { return common_.out.empty() ? folder_ : common_.out; }
  std::filesystem::path config_file() const { return folder_ / config_name_; }
  void save_config() const;
  /// For a message: "to continue, run the same command with --resume --out FOLDER".
  std::string how_to_continue(std::string_view flags) const;
  /// Has `draw` make a plot in the folder. A failure costs the plots and one warning.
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
  /// Puts the results in the place of the earlier ones. finish() does it, if the command has not.
  void commit();
  /// Call it when the command has succeeded. Prints the summary.
  void finish();

 private:
  int threads() const;
  void describe_ranks() const;
  Paths inputs(bool resume) const;
  std::string name_for_config(const std::vector<std::string>& results) const;
  void claim_folder(const std::string& checkpoint, bool resume);
  std::string summary_as_json() const;
  std::string summary_as_text() const;

  std::string name_;
  CommonFlags& common_;
  std::span<const Flag> flags_;
  Ranks ranks_;
  std::optional<Context> context_;
  std::filesystem::path folder_;
  std::optional<ResultFolder> hold_;
  std::optional<ExitOnSignal> signals_;
  std::string config_name_ = config_name;
  std::vector<std::string> results_;
  std::filesystem::path output_;
  std::string shown_;
  bool can_draw_;
  std::vector<std::pair<std::string, Value>> summary_;
};

}  // namespace reel::apps
