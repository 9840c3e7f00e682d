// For logs, which grow by whole records rather than being replaced.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace reel {

std::string read_log(const std::filesystem::path& file);

/// Makes the file if need be. After an Error it is as long as it was before.
void append_to_log(const std::filesystem::path& file, std::string_view bytes);

/// No error if there is none.
void remove_log(const std::filesystem::path& file);

}  // namespace reel
