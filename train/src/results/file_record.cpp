#include "reel/train/file_record.h"

#include <algorithm>

#include "reel/io/atomic_file.h"
#include "reel/io/digest.h"
#include "reel/io/json.h"
#include "reel/io/log_file.h"
#include "reel/train/file_kinds.h"
#include "reel/train/result_folder.h"

namespace reel::results {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr std::int64_t version = 1;
// Only weights are larger, and reading them back would slow the end of each run.
constexpr std::int64_t most_digested_bytes = 16 << 20;

// In a sweep's folder these are told by their place: a trial may write anything.
constexpr const char* sweep_files =
    "@(journal/+([0-9]).json|workers/*|trials/+([0-9])/seed-+([0-9])@(.stdout|.stderr|/*))";

bool holds_sweep(const fs::path& folder) { return fs::exists(folder / "journal/000001.json"); }

// Or an ensemble's members.
bool holds_run(const fs::path& folder) {
  Names names{config_name, checkpoint_name, model_name, ensemble_name};
  std::error_code missing;
  for (const fs::path& file : fs::directory_iterator(folder, missing)) {
    if (matches(member_files, file.filename())) names.push_back(file.filename());
  }
  return std::ranges::any_of(names,
                             [&](const auto& name) { return looks_like(folder / name, name); });
}

std::string digest_of(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) ? digest_of_file(file, most_digested_bytes) : "no file";
}

// They are moved and removed, so they must not lead out of the folder.
Names names_from(const Json& json, const char* key) {
  const Names names = json.value(key, Names());
  for (const std::string& name : names) {
    if (matches("@(|/*|?(*/)..?(/*))", name)) fail("'{}' is not in the folder", name);
  }
  return names;
}

FileRecord from_json(const Json& json) {
  expect_version("the record of files", whole_number(json.at("version")), version);
  return {json.at("digests"), json.at("open"), names_from(json, "moves"),
          names_from(json, "removals")};
}

}  // namespace

Names files_in(const fs::path& folder, const Names& patterns) {
  std::set<std::string> names;
  for (const std::string& pattern : patterns) {
    const std::string first =
        pattern.find_first_of("*(") < pattern.find('/') ? "" : pattern.substr(0, pattern.find('/'));
    std::error_code gone;  // other workers of a sweep may be removing files
    if (first == pattern || !fs::is_directory(folder / first, gone)) {
      if (!first.empty() && fs::exists(fs::symlink_status(folder / first))) names.insert(first);
      continue;
    }
    for (fs::recursive_directory_iterator entry(folder / first, gone); entry != end(entry);
         entry.increment(gone)) {
      const std::string name = entry->path().lexically_relative(folder);
      if (!fs::is_directory(entry->symlink_status(gone)) && matches(pattern, name)) {
        names.insert(name);
      }
    }
  }
  return {names.begin(), names.end()};
}

std::optional<FileRecord> FileRecord::of(const fs::path& folder) {
  if (const fs::path file = folder / record_name; fs::exists(file)) {
    return read_json(read_log(file), file.string() + " is damaged; remove it", from_json);
  }
  if (!holds_run(folder) && !holds_sweep(folder)) return std::nullopt;
  return FileRecord{.open = {"*"}, .is_stored = false};
}

void FileRecord::save(const fs::path& folder) const {
  Json json{{"version", version}, {"digests", digests}, {"open", open}};
  if (!moves.empty()) json["moves"] = moves;
  if (!removals.empty()) json["removals"] = removals;
  write_file(folder / record_name, json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n');
}

void FileRecord::add(const fs::path& folder, const Names& names) {
  for (const std::string& name : names) digests[name] = digest_of(folder / name);
}

bool Provenance::is_reels(const std::string& name) {
  const fs::path file = folder_ / name;
  if (file.filename() == record_name) return true;
  for (fs::path inner = name; !inner.empty();) {
    inner = inner.parent_path();
    const auto [entry, is_new] = records_.try_emplace(inner);
    if (is_new) entry->second = FileRecord::of(folder_ / inner);
    const std::optional<FileRecord>& record = entry->second;
    if (!record) continue;

    const std::string own = fs::path(name).lexically_relative(inner);
    if (record->digests.contains(own)) return record->digests.at(own) == digest_of(file);
    if (holds_sweep(folder_ / inner) && matches(sweep_files, own)) return true;
    const auto is_open = [&](const std::string& pattern) { return matches(pattern, own); };
    if (std::ranges::any_of(record->open, is_open) && looks_like(file, file.filename())) {
      return true;
    }
    // What else a killed trial left is for its sweep to claim.
    if (!record->is_stored || record->open.empty()) break;
  }
  return false;
}

}  // namespace reel::results
