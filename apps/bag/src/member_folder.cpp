#include "member_folder.h"

#include <vector>

#include "reel/io/atomic_file.h"
#include "reel/io/folders.h"
#include "reel/train/checkpoint.h"
#include "reel/train/file_kinds.h"
#include "reel/train/model_format.h"

namespace reel::bagging {
namespace {

namespace fs = std::filesystem;
using namespace model_format;

constexpr std::int64_t format_version = 1;
constexpr const char* version_key = "reel_member_version";
constexpr std::string_view setting_prefix = "settings.";
constexpr std::string_view checkpoint_prefix = "settings.the ensemble's ";

// Members and their checkpoints, and nothing else that a user keeps there.
std::vector<fs::path> files_of_members(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (results::matches(results::member_files, entry.path().filename()))
      files.push_back(entry.path());
  }
  return files;
}

Texts settings_in(const Metadata& metadata, std::string_view prefix = setting_prefix) {
  Texts settings;
  for (const auto& [key, value] : metadata) {
    if (key.starts_with(prefix)) settings[key.substr(prefix.size())] = value;
  }
  return settings;
}

}  // namespace

fs::path member_file(const fs::path& folder, std::int64_t member) {
  return folder / fmt::format("{:03}.safetensors", member);
}

fs::path checkpoint_file(const fs::path& folder, std::int64_t member) {
  return folder / fmt::format("{:03}.checkpoint", member);
}

MemberFolder::MemberFolder(const Members& members)
    : members_(members), folder_(members.options().folder) {
  if (folder_.empty()) return;
  make_folder(folder_);
  lock_.emplace(folder_ / "members");

  if (!members.options().resume && !files_of_members(folder_).empty()) {
    fail("bag: {} holds members already; set resume or overwrite", folder_.string());
  }
}

std::map<std::int64_t, Report> MemberFolder::load(const std::function<void()>& before_each) const {
  std::map<std::int64_t, Report> saved;
  if (folder_.empty()) return saved;
  for (std::int64_t member = 0; member < members_.options().members; ++member) {
    before_each();
    if (fs::exists(member_file(folder_, member))) saved[member] = load(member);
  }
  // No new member may join others, or unfinished ones, of other settings.
  if (const auto others = files_of_members(folder_); saved.empty() && !others.empty()) {
    naming("cannot resume from " + others.front().string(), [&] {
      const Metadata metadata = load_safetensors(others.front()).metadata;
      const bool is_member = metadata.contains(version_key);
      expect_same_settings(settings_in(metadata, is_member ? setting_prefix : checkpoint_prefix),
                           members_.settings());
    });
  }
  return saved;
}

Report MemberFolder::load(std::int64_t member) const {
  const fs::path path = member_file(folder_, member);
  TensorFile file;
  try {
    file = load_safetensors(path);
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    fail("{}; remove the file to train that member again", error.what());
  }
  return naming("cannot resume from " + path.string(), [&] {
    expect_version("the member file", integer_field(file.metadata, version_key), format_version);
    expect_model_version(file.metadata);
    if (const std::int64_t found = integer_field(file.metadata, "member"); found != member) {
      fail("it holds member {}; remove the file to train member {} again", found, member);
    }
    expect_same_settings(settings_in(file.metadata), members_.settings());
    return Report{.member = member,
                  .rank = -1,
                  .history = text_field(file.metadata, "history"),
                  .tensors = file.tensors};
  });
}

void MemberFolder::save(const Report& trained) const {
  if (folder_.empty() || !members_.options().save_members) return;
  Metadata metadata = metadata_of(members_.info());
  metadata[version_key] = std::to_string(format_version);
  metadata["member"] = std::to_string(trained.member);
  metadata["history"] = trained.history;
  for (const auto& [name, value] : members_.settings()) {
    metadata[std::string(setting_prefix) + name] = value;
  }
  const fs::path path = member_file(folder_, trained.member);
  if (members_.options().resume) remove_abandoned_writes(path);
  save_safetensors(path, {trained.tensors, metadata});
}

}  // namespace reel::bagging
