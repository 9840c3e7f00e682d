#pragma once

#include <string_view>

namespace reel {

/// Gives a stretch of code one row in the table of its thread's Profiler, with the ops in it and
/// without the sections in it: `const ProfileSection section("evaluation");`. With no Profiler it
/// does nothing.
class ProfileSection {
 public:
  explicit ProfileSection(std::string_view name);
  ~ProfileSection();
  ProfileSection(const ProfileSection&) = delete;
  ProfileSection& operator=(const ProfileSection&) = delete;
};

}  // namespace reel
