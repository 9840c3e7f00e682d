// Telling reel's files by their contents, where no record has their digests: those of a run that
// has not ended, those that -o names, and those of folders that are older than the record.
#pragma once

#include <filesystem>
#include <string>

namespace reel::results {

/// The pattern of an ensemble's members and their checkpoints.
inline constexpr const char* member_files = "+([0-9]).@(safetensors|checkpoint)";

/// By the shell's rules, with ksh's +(...) and @(...). A star matches slashes too.
bool matches(const std::string& pattern, const std::string& name);

/// Whether `file` holds what reel writes under `name`, such as "metrics.csv". A name that ends a
/// line is instead the header that the file must have.
bool looks_like(const std::filesystem::path& file, const std::string& name);

/// The JSON at the start of a safetensors file; empty for any other file.
std::string safetensors_header(const std::filesystem::path& file);

}  // namespace reel::results
