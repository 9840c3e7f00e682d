#pragma once

#include <functional>
#include <optional>

#include "reel/data/tokenizer.h"
#include "reel/data/training_data.h"
#include "reel/io/scratch_file.h"

namespace reel::text {

/// Calls `use(part, is_first, is_last)` for the parts of each document: of a file, or of the text
/// files in a folder, by name. A part is UTF-8 with LF for line ends, and ends between words.
void read_documents(const std::filesystem::path& path, const std::string& encoding,
                    DataReport& report,
                    const std::function<void(std::string_view, bool, bool)>& use);

/// All the tokens, in memory or, past the budget, in a scratch file.
class TokenStore {
 public:
  /// Tokens lie below `bound`.
  TokenStore(std::int64_t bound, std::int64_t budget_bytes)
      : width_(bound <= 1 << 16 ? 2 : 4), budget_(budget_bytes) {}

  void append(std::span<const std::int64_t> tokens);
  /// Threads may call it at once.
  void read(std::int64_t first, std::span<std::int64_t> tokens) const;
  std::int64_t size() const { return size_; }
  bool is_in_memory() const { return !file_; }

  /// If not empty, read() gives these in place of the tokens that were appended.
  Tokens renumbered;

 private:
  std::int64_t width_, budget_, size_ = 0;
  std::vector<std::byte> bytes_;
  std::optional<ScratchFile> file_;
};

}  // namespace reel::text
