#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>

namespace reel {

/// XXH3 of the bytes, as 16 hex digits. It tells accidents, not forgeries.
std::string digest_of_bytes(std::string_view bytes);

/// The same of a regular file. Of one that is larger than `most_bytes`, only so many of the first
/// bytes count, and the size.
std::string digest_of_file(const std::filesystem::path& path,
                           std::int64_t most_bytes = std::numeric_limits<std::int64_t>::max());

}  // namespace reel
