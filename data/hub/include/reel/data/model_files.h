#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace reel {

/// The files of a pretrained model: those in a folder, or for "hf:OWNER/NAME[@REVISION]" those on
/// Hugging Face's hub. They are downloaded when they are first asked for, into the cache that its
/// own tools use. HF_ENDPOINT, HF_HOME, HF_HUB_CACHE, HF_HUB_OFFLINE and HF_TOKEN are honoured.
class ModelFiles {
 public:
  static bool is_on_hub(std::string_view source) { return source.starts_with("hf:"); }

  /// Progress goes to standard error.
  explicit ModelFiles(std::string source, bool show_progress = false);

  /// Nothing if the model has no such file. All of them lie in one folder.
  std::optional<std::filesystem::path> find(const std::string& name);
  /// The same, but a missing file is an error.
  std::filesystem::path get(const std::string& name);

 private:
  std::optional<std::filesystem::path> cached(const std::string& name) const;
  std::optional<std::filesystem::path> download(const std::string& name);

  std::string source_, repository_, revision_ = "main";
  std::string commit_;  // once the revision is resolved
  std::filesystem::path cache_;
  bool show_progress_, is_offline_ = false;
};

}  // namespace reel
