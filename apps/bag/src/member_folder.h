// The folder in which members are kept. A member's file is a model file, whose metadata also holds
// its history and the settings that it was trained with.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "reel/io/file_lock.h"

#include "member.h"

namespace reel::bagging {

std::filesystem::path member_file(const std::filesystem::path& folder, std::int64_t member);
/// Where an unfinished member may keep its checkpoint.
std::filesystem::path checkpoint_file(const std::filesystem::path& folder, std::int64_t member);

/// Rank 0's hold on the folder. If the options name none, it is empty and saves nothing.
class MemberFolder {
 public:
  /// Makes and locks the folder, and refuses earlier members unless the run resumes.
  explicit MemberFolder(const Members& members);

  /// The members that are there, of those that the run asks for. One that is damaged or was trained
  /// with other settings is an error. `before_each` may throw.
  std::map<std::int64_t, Report> load(const std::function<void()>& before_each) const;
  void save(const Report& trained) const;

 private:
  Report load(std::int64_t member) const;

  const Members& members_;
  std::filesystem::path folder_;
  std::optional<FileLock> lock_;
};

}  // namespace reel::bagging
