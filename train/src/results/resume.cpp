// Which run --resume continues.
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/io/json.h"
#include "reel/io/log_file.h"
#include "reel/train/file_kinds.h"
#include "reel/train/file_record.h"
#include "reel/train/result_folder.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using namespace results;

// The first line names the command.
std::map<std::string, std::string> values_in(const std::string& text) {
  std::map<std::string, std::string> values;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t sign = line.find(" = "); sign != std::string::npos) {
      values[line.substr(0, sign)] = line.substr(sign + 3);
    } else if (const std::size_t name = line.find("reel-"); values.empty() && name < line.size()) {
      values["the command"] = line.substr(name, line.find(" --") - name);
    }
  }
  return values;
}

// Between the settings that a place holds and those of this run.
std::vector<std::string> differences(const fs::path& place, const SavedSettings& settings) {
  const fs::path file = place / settings.file;
  auto before = values_in(fs::is_regular_file(file) ? read_log(file) : "");
  auto now = values_in(settings.text);
  for (const auto& entry : now) before.try_emplace(entry.first, "not set");
  std::vector<std::string> found;
  for (const auto& [name, value] : before) {
    const std::string& other = now.try_emplace(name, "not set").first->second;
    if (value != other)
      found.push_back(fmt::format("{} was {}, and is now {}", name, value, other));
  }
  return found;
}

// Empty if there are only the remains of a run that ended before its first checkpoint.
std::string name_of_results(const fs::path& folder, const SavedSettings& settings) {
  for (const char* name : {model_name, ensemble_name}) {
    if (looks_like(folder / name, name)) return name;
  }
  if (!reel_wrote(folder, settings.file)) return {};
  const auto record = FileRecord::of(folder);
  const bool is_of_another_command = values_in(read_log(folder / settings.file))["the command"] !=
                                     values_in(settings.text)["the command"];
  const bool has_succeeded = record && record->digests.contains(settings.file);
  return has_succeeded || is_of_another_command ? settings.file : "";
}

}  // namespace

fs::path place_to_resume(const fs::path& folder, const std::string& checkpoint,
                         const SavedSettings& settings, bool overwrite) {
  fs::path pending = folder / pending_name;
  const auto can_resume = [&](const fs::path& place) {
    return !files_in(place, {checkpoint}).empty();
  };
  const std::size_t from_pending = differences(pending, settings).size();
  const std::vector<std::string> changed = differences(folder, settings);
  if (from_pending == 0) return pending;
  if (can_resume(pending) && (!can_resume(folder) || from_pending <= changed.size()))
    return pending;
  if (can_resume(folder)) return folder;

  const std::string results = name_of_results(folder, settings);
  if (results.empty()) return folder;
  if (overwrite) return {};
  const bool is_known = !changed.empty() && reel_wrote(folder, settings.file);
  fail(
      "{} exists already, with nothing to resume from{}; choose another place, or pass --overwrite",
      (folder / results).string(), is_known ? fmt::format(" ({})", fmt::join(changed, "; ")) : "");
}

std::string stored_setting(const fs::path& file, std::string_view name) {
  const std::string header = safetensors_header(file);
  if (header.empty()) return {};
  return read_json(header, file.string(), [&](const nlohmann::json& json) {
    const nlohmann::json metadata = json.value("__metadata__", nlohmann::json::object());
    // An unfinished member's checkpoint has the second.
    return metadata.value(fmt::format("settings.{}", name),
                          metadata.value(fmt::format("settings.the ensemble's {}", name), ""));
  });
}

}  // namespace reel
