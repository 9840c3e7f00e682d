#include "common/run.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <system_error>
#include <thread>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "reel/core/fail.h"
#include "reel/data/atomic_file.h"
#include "reel/train/folders.h"
#include "reel/train/mpi.h"
#include "reel/train/shell.h"
#include "reel/train/stop_on_signal.h"

#include "common/config_file.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

constexpr std::array model_names{model_name, ensemble_name};

// Where an earlier model waits until the run that overwrites it has succeeded.
fs::path previous(fs::path model) { return model.replace_extension(".previous.safetensors"); }

// A file may lie elsewhere on each machine; it is the data in it that the ranks must share.
std::map<std::string, std::string> shared_settings(std::span<const Flag> flags) {
  constexpr std::array own{"device", "threads", "memory-limit", "workers", "quiet", "json"};
  constexpr std::array paths{"FILE", "DIR", "PATH"};
  std::map<std::string, std::string> settings;
  for (const Flag& flag : flags) {
    const auto is_path = [&](const char* word) { return flag.placeholder.starts_with(word); };
    if (std::ranges::count(own, flag.name) > 0 || std::ranges::any_of(paths, is_path)) continue;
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

void Run::show(std::string_view text) const {
  if (common_.json) {
    say(text);
  } else if (is_first()) {
    print(fmt::format("{}\n", text));
  }
}

void Run::protect(const fs::path& file) const {
  std::error_code error;
  if (is_first() && !common_.overwrite && fs::file_size(file, error) > 0 && !error) {
    fail("{} exists already; choose another place, or pass --overwrite", file.string());
  }
}

void Run::expect_writable(const fs::path& file) const {
  if (!is_first()) return;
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

void Run::claim_folder(const std::vector<std::string>& results) {
  expect_writable_folder();
  std::string stem = name_;
  std::ranges::replace(stem, ' ', '-');
  folder_ = common_.out.empty() ? make_run_folder(stem) : common_.out;
  results_ = results;
  make_folder(folder_);
  lock_.emplace(folder_ / config_name_);
  signals_.emplace(fmt::format("{}: interrupted; what was finished is in {}",
                               name_.substr(0, name_.find(' ')), folder_.string()),
                   lock_->path());
  remove_abandoned_writes(folder_ / config_name_);
  for (const std::string& result : results) remove_abandoned_writes(folder_ / result);

  const auto model = std::ranges::find_first_of(results, model_names);
  if (model != results.end()) model_name_ = *model;
  // The settings that made a model stay with it: `play` there saves its own as play.toml.
  const auto is_there = [&](const char* name) { return fs::exists(folder_ / name); };
  if (model_name_.empty() && std::ranges::any_of(model_names, is_there)) {
    config_name_ = name_.substr(name_.rfind(' ') + 1) + ".toml";
  }
}

// An earlier run's file must not pass for this one's.
void Run::start_afresh() {
  save_config();
  if (!model_name_.empty() && fs::exists(folder_ / model_name_)) {
    fs::rename(folder_ / model_name_, previous(folder_ / model_name_));
  }
  for (const std::string& result : results_) fs::remove(folder_ / result);
}

void Run::on_first_rank(const std::function<void()>& open) {
  if (is_first()) open();
  folder_ = ranks_.broadcast(folder_.string());
}

fs::path Run::open_folder(const std::vector<std::string>& results) {
  on_first_rank([&] {
    claim_folder(results);
    protect(folder_ / config_name_);
    for (const std::string& result : results) protect(folder_ / result);
    start_afresh();
  });
  return folder_;
}

fs::path Run::resume_folder(const std::vector<std::string>& results,
                            const std::string& checkpoint) {
  on_first_rank([&] {
    claim_folder(results);
    if (fs::exists(folder_ / checkpoint)) return;
    for (const char* name : model_names) protect(folder_ / name);
    start_afresh();
  });
  return folder_;
}

void Run::adopt_folder(const fs::path& folder, const std::vector<std::string>& results) {
  folder_ = folder;
  results_ = results;
  save_config();
}

void Run::save_config() const {
  if (is_first()) write_file(folder_ / config_name_, config_text(flags_, name_));
}

std::string Run::how_to_continue(std::string_view flags) const {
  return fmt::format("to continue, run the same command with {} {}", flags,
                     shell_word(folder_.string()));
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

void Run::finish() const {
  if (!is_first()) return;
  if (!model_name_.empty()) fs::remove(previous(folder_ / model_name_));
  print(common_.json ? summary_as_json() : summary_as_text());
}

}  // namespace reel::apps
