#include "common/run.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <system_error>
#include <thread>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "reel/core/fail.h"
#include "reel/distributed/mpi.h"
#include "reel/io/atomic_file.h"
#include "reel/io/folders.h"
#include "reel/io/shell.h"
#include "reel/kernels/simd.h"
#include "reel/train/stop_on_signal.h"

#include "common/config_file.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

constexpr std::array model_names{model_name, ensemble_name};

std::string text_of(const fs::path& file) {
  std::ostringstream text;
  if (fs::is_regular_file(file)) text << std::ifstream(file).rdbuf();
  return text.str();
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code missing;
  return fs::equivalent(one, other, missing);
}

// A file may lie elsewhere on each machine; it is the data in it that the ranks must share.
std::map<std::string, std::string> shared_settings(std::span<const Flag> flags) {
  constexpr std::array own{"device", "threads", "memory-limit", "workers", "quiet", "json"};
  std::map<std::string, std::string> settings;
  for (const Flag& flag : flags) {
    if (std::ranges::count(own, flag.name) > 0 || flag.paths) continue;
    if (std::string value = flag.toml(); !value.empty()) settings[flag.spelling()] = value;
  }
  return settings;
}

}  // namespace

Run::Run(std::string name, CommonFlags& common, std::span<const Flag> flags, Ranks ranks)
    : name_(std::move(name)),
      common_(common),
      flags_(flags),
      ranks_(std::move(ranks)),
      can_draw_(!common.no_plots && is_first()) {
  ranks_.require_same(shared_settings(flags));
  limit_memory(0);
  if (!common_.out.empty()) expect_writable_folder();
}

int Run::threads() const {
  return common_.threads ? static_cast<int>(*common_.threads) : ranks_.threads();
}

void Run::limit_memory(std::int64_t bytes) {
  context_.emplace(
      ContextOptions{.threads = threads(), .memory_limit = bytes, .precision = common_.precision});
}

Device Run::choose_device() {
  const Device device = ranks_.device(common_.device);
  check_precision(device, common_.precision);
  say("device: " + describe(device));
  if (device.is_cpu() && common_.precision == Precision::bf16 && !kernels::gains_from_bf16()) {
    warn("this processor gains nothing from bf16, so all is computed in float32");
  }
  describe_ranks();
  // Another device would give other bits. Plain "cuda" lets each rank take its own again.
  const bool is_dealt = ranks_.size() > 1 && !common_.device.starts_with("cuda:");
  common_.device = device.is_cuda() && is_dealt ? "cuda" : to_string(device);
  return device;
}

void Run::describe_ranks() const {
  if (ranks_.size() > 1) {
    say(fmt::format("ranks: {}, of which {} on this machine", ranks_.size(), ranks_.local_size()));
  }
  const int used = ranks_.threads() * ranks_.local_size();
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  if (std::getenv("OMPI_MCA_orte_bound_at_launch") != nullptr && 2 * used <= cores) {
    say(
        fmt::format("mpiexec has bound this machine's ranks to {} of its {} cores; with its option "
                    "--bind-to none they share all",
                    used, cores));
  }
}

void Run::say(std::string_view line) const {
  if (!common_.quiet && is_first()) std::cerr << line << '\n';
}

void Run::warn(std::string_view line) const {
  if (is_first()) std::cerr << name_ << ": warning: " << line << '\n';
}

void Run::show(std::string_view text) {
  if (common_.json) {
    say(text);
  } else {
    shown_ += fmt::format("{}\n", text);
  }
}

// A run's saved settings may be saved again by the run that they continue or repeat.
Paths Run::inputs(bool resume) const {
  const bool saves_config_again = is_same_file(common_.config, common_.out / config_name_) &&
                                  reel_wrote(common_.out, config_name_) &&
                                  (resume || text_of(common_.config) == config_text(flags_, name_));
  Paths paths;
  for (const Flag& flag : flags_) {
    if (!flag.paths || flag.is_output || (flag.name == "config" && saves_config_again)) continue;
    for (const fs::path& path : flag.paths()) {
      if (flag.placeholder == "MODEL" && fs::is_directory(path)) {
        for (const char* name : model_names) paths.push_back(path / name);
      } else if (!path.empty()) {
        paths.push_back(path);
      }
    }
  }
  return paths;
}

void Run::expect_output(const fs::path& file, const std::string& kind, bool resume) {
  if (!is_first()) return;
  expect_replaceable(file, kind, inputs(false), common_.overwrite || resume);
  output_ = file;
  const auto whole = [](const fs::path& folder) {
    return (fs::absolute(folder) / "").lexically_normal();
  };
  const fs::path folder = fs::absolute(file).parent_path();
  const fs::path& out = common_.out;
  if (!out.empty() && !fs::exists(out) && whole(folder) == whole(out)) return;
  const AtomicFile trial(file);
}

void Run::expect_writable_folder() const {
  if (!is_first()) return;
  try {
    reel::expect_writable_folder(common_.out.empty() ? default_runs_folder : common_.out);
  } catch (const Error& error) {
    fail("{}; choose another place with --out", error.what());
  }
}

// The settings that made a model stay with it, so `play` there saves its own as play.toml. Saved
// settings that a user has edited stay too.
std::string Run::name_for_config(const std::vector<std::string>& results) const {
  const fs::path& out = common_.out;
  if (out.empty()) return config_name;
  const auto is_there = [&](const char* name) { return fs::exists(out / name); };
  const bool makes_model = std::ranges::find_first_of(results, model_names) != results.end();
  const bool is_edited = !reel_wrote(out, config_name) &&
                         text_of(out / config_name).find(config_heading) != std::string::npos;
  if (!is_edited && (makes_model || std::ranges::none_of(model_names, is_there)))
    return config_name;
  return name_.substr(name_.rfind(' ') + 1) + ".toml";
}

fs::path Run::place_to_resume(const std::string& checkpoint) const {
  return reel::place_to_resume(common_.out, checkpoint,
                               {name_for_config({model_name}), config_text(flags_, name_)},
                               common_.overwrite);
}

void Run::claim_folder(const std::string& checkpoint, bool resume) {
  expect_writable_folder();
  std::string stem = name_;
  std::ranges::replace(stem, ' ', '-');
  config_name_ = name_for_config(results_);
  ResultOptions options{.folder = common_.out.empty() ? make_run_folder(stem) : common_.out,
                        .results = results_,
                        .inputs = inputs(resume),
                        .checkpoint = checkpoint,
                        .resume_in = resume ? place_to_resume(checkpoint) : fs::path(),
                        .overwrite = common_.overwrite};
  options.results.push_back(config_name_);
  if (!output_.empty() && options.includes(output_)) {
    fail("{} is one of the run's own files; give -o another name", output_.string());
  }
  const ResultFolder& hold = hold_.emplace(options);
  folder_ = hold.path();
  signals_.emplace(fmt::format("{}: interrupted; what was finished is in {}",
                               name_.substr(0, name_.find(' ')), folder_.string()),
                   hold.lock_file());
  if (config_name_ != config_name && !checkpoint.empty()) {
    warn(fmt::format("{} has been edited, and stays; this run's settings are in {}", config_name,
                     config_name_));
  }
  if (hold.is_pending()) {
    say(fmt::format("working in {}; the earlier results stay until this run has succeeded",
                    folder_.string()));
  }
  if (hold.checkpoints().empty()) save_config();
}

fs::path Run::open_folder(std::vector<std::string> results, const std::string& checkpoint,
                          bool resume) {
  results_ = std::move(results);
  if (is_first()) claim_folder(checkpoint, resume);
  folder_ = ranks_.broadcast(folder_.string());
  return folder_;
}

bool Run::resumes_with(std::string_view setting, std::string_view value) const {
  const Paths checkpoints = hold_ ? hold_->checkpoints() : Paths();
  return ranks_.any(!checkpoints.empty() && stored_setting(checkpoints.front(), setting) == value);
}

void Run::expect_to_adopt_folder() const {
  expect_writable_folder();
  if (common_.out.empty() || !common_.overwrite) return;
  expect_replaceable(common_.out / config_name, config_name, inputs(false), /*overwrite=*/true);
}

void Run::adopt_folder(const fs::path& folder, const std::vector<std::string>& results) {
  if (folder == folder_) return;
  folder_ = folder;
  results_ = results;
  if (!fs::exists(config_file()) || reel_wrote(folder_, config_name_)) save_config();
}

void Run::save_config() const {
  if (is_first()) write_file(config_file(), config_text(flags_, name_));
}

std::string Run::how_to_continue(std::string_view flags) const {
  return fmt::format("to continue, run the same command with {} {}", flags,
                     shell_word(out().string()));
}

void Run::draw(const std::string& name, const std::function<void(const fs::path&)>& draw) {
  if (!can_draw_) return;
  const mpi::KeepAlive alive;
  const StopOnSignal signals;  // so that gnuplot's temporary files are removed
  try {
    draw(folder_ / name);
  } catch (const Error& error) {
    if (!StopOnSignal::requested()) warn(error.what());
    can_draw_ = false;
  }
  if (StopOnSignal::requested()) ExitOnSignal::exit();
}

void Run::report(std::string key, Value value) {
  summary_.emplace_back(std::move(key), std::move(value));
}

std::string Run::summary_as_json() const {
  using Json = nlohmann::ordered_json;
  const auto to_json = []<class T>(const T& value) {
    if constexpr (std::is_same_v<T, std::monostate>) {
      return Json();
    } else if constexpr (std::is_same_v<T, JsonText>) {
      return Json::parse(value.text);
    } else {
      return Json(value);
    }
  };
  Json object = Json::object();
  for (const auto& [key, value] : summary_) object[key] = std::visit(to_json, value);
  if (!folder_.empty()) object["out"] = folder_.string();
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string Run::summary_as_text() const {
  if (summary_.empty()) return {};  // standard output is the command's own
  std::size_t width = 15;
  for (const auto& entry : summary_) width = std::max(width, entry.first.size());
  std::string text;
  const auto add = [&](std::string_view key, const auto& value) {
    text += fmt::format("{:<{}} {}\n", key, width, value);
  };
  for (const auto& [key, value] : summary_) {
    if (const auto* count = std::get_if<std::int64_t>(&value)) add(key, *count);
    if (const auto* number = std::get_if<double>(&value)) add(key, fmt::format("{:.5g}", *number));
    if (const auto* words = std::get_if<std::string>(&value)) add(key, *words);
  }
  for (const std::string& result : results_) {
    if (fs::exists(folder_ / result)) add("wrote", (folder_ / result).string());
  }
  return text;
}

void Run::commit() {
  if (!hold_) return;
  signals_.reset();
  const StopOnSignal signals;  // one that comes now is too late to undo the run
  hold_->commit();
  folder_ = hold_->path();
  hold_.reset();
}

void Run::finish() {
  if (!is_first()) return;
  commit();
  print(common_.json ? summary_as_json() : shown_ + summary_as_text());
}

}  // namespace reel::apps
