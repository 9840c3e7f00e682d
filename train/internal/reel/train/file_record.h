// The record in a folder of the files that reel wrote there. docs/reference/formats.md has its
// format.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace reel::results {

inline constexpr const char* record_name = "reel-files.json";

/// Paths that start at a folder.
using Names = std::vector<std::string>;

/// What a folder holds under the patterns, in order. Only folders that a pattern names are entered,
/// or all for "*".
Names files_in(const std::filesystem::path& folder, const Names& patterns);

struct FileRecord {
  /// Of the files of runs that have succeeded.
  std::map<std::string, std::string> digests;
  /// Patterns of the files that are told by their contents, since a run may be writing them.
  std::set<std::string> open;
  /// While a pending run takes an earlier one's place: what moves in, and what goes.
  Names moves, removals;
  /// False for a folder that reel wrote before there were records.
  bool is_stored = true;

  /// Nothing unless reel has written in the folder.
  static std::optional<FileRecord> of(const std::filesystem::path& folder);
  void save(const std::filesystem::path& folder) const;
  /// Takes the digests of files as they are in `folder` now.
  void add(const std::filesystem::path& folder, const Names& names);
};

/// Tells whether reel wrote a file below a folder, as it is now. The nearest record decides.
class Provenance {
 public:
  explicit Provenance(std::filesystem::path folder) : folder_(std::move(folder)) {}
  bool is_reels(const std::string& name);

 private:
  std::filesystem::path folder_;
  std::map<std::filesystem::path, std::optional<FileRecord>> records_;
};

}  // namespace reel::results
