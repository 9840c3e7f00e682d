#pragma once

#include <filesystem>
#include <string_view>

namespace reel {

/// Where a run goes that was given no folder.
inline constexpr const char* default_runs_folder = "runs";

/// With its parents. False if it was there already.
bool make_folder(const std::filesystem::path& folder);

/// One that no other run has, such as runs/NAME-20250131-120000.
std::filesystem::path make_run_folder(std::string_view name);

/// Fails unless files could be written there, once it is made. It changes nothing.
void expect_writable_folder(const std::filesystem::path& folder);

}  // namespace reel
