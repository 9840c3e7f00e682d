// The cache has a folder for each model. There, refs/REVISION names a commit, snapshots/COMMIT/FILE
// links to blobs/ETAG, and .no_exist/COMMIT/FILE marks a file that the commit lacks.
#include "reel/data/model_files.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "reel/core/parse_number.h"
#include "reel/io/atomic_file.h"
#include "reel/io/file_lock.h"
#include "reel/io/folders.h"
#include "reel/io/json.h"
#include "reel/io/progress.h"
#include "reel/io/safetensors.h"
#include "reel/io/text.h"

#include "http.h"

namespace reel {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path hub_cache() {
  const std::pair<const char*, const char*> places[] = {{"HF_HUB_CACHE", ""},
                                                        {"HF_HOME", "hub"},
                                                        {"XDG_CACHE_HOME", "huggingface/hub"},
                                                        {"HOME", ".cache/huggingface/hub"}};
  for (const auto& [name, within] : places) {
    if (!variable(name).empty()) return fs::path(variable(name)) / within;
  }
  fail("there is no folder for downloads; set HF_HUB_CACHE");
}

// Names from users and from the server become parts of paths and URLs.
std::string plain_name(std::string name, std::string_view what) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (name.empty() || name.size() > 200 || name[0] == '.' || !std::ranges::all_of(name, is_plain)) {
    fail("{} cannot be {}; expected letters, digits, -, _ and .", quote(name), what);
  }
  return name;
}

std::string header(const http::Headers& headers, const char* first, const char* second = "") {
  const auto found = headers.find(headers.contains(first) ? first : second);
  std::string value = found == headers.end() ? "" : found->second;
  if (value.starts_with("W/")) value.erase(0, 2);
  std::erase(value, '"');
  return value;
}

std::string access_token() {
  std::string token = variable("HF_TOKEN");
  std::erase_if(token, [](unsigned char c) { return c <= ' '; });
  return token;
}

void expect_success(const http::Response& response) {
  if (response.status == 200) return;
  fail("the server answered {}{}", response.status,
       response.status / 100 == 4
           ? "; check the name, and for a private or gated model set HF_TOKEN"
           : "");
}

// One file on its way into blobs/. It gets its name there only once it is known to be whole.
class Blob {
 public:
  Blob(const fs::path& folder, const std::string& name, const http::Headers& headers, bool shows)
      : name_(name),
        path_(folder / plain_name(header(headers, "x-linked-etag", "etag"), "an ETag")),
        incomplete_(folder / "reel.incomplete"),
        size_(parse_number<std::int64_t>(header(headers, "x-linked-size", "content-length"))),
        progress_(
            {name, std::max<std::int64_t>(size_.value_or(0) >> 20, 1), "MiB", shows && size_}) {
    if (fs::exists(path_)) return;
    make_folder(folder);
    remove_abandoned_writes(incomplete_);
    file_.emplace(incomplete_);
  }

  bool is_cached() const { return !file_; }

  void add(std::string_view bytes) {
    if (!file_) return;
    file_->write(bytes);
    progress_.update((received_ += std::ssize(bytes)) >> 20);
  }

  fs::path finish() {
    if (!file_) return path_;
    if (size_ && received_ != *size_) fail("got {} of its {} bytes", received_, *size_);
    file_->commit();
    try {  // without a size, only the contents show where a transfer broke off
      if (name_.ends_with(".json")) parse_json(read_json_file(incomplete_));
      if (name_.ends_with(".safetensors")) load_safetensors_metadata(incomplete_);
    } catch (const Error&) {
      fs::remove(incomplete_);
      throw;
    }
    fs::rename(incomplete_, path_);
    return path_;
  }

 private:
  std::string name_;
  fs::path path_, incomplete_;
  std::optional<std::int64_t> size_;
  std::int64_t received_ = 0;
  Progress progress_;
  std::optional<AtomicFile> file_;
};

}  // namespace

ModelFiles::ModelFiles(std::string source, bool show_progress)
    : source_(std::move(source)), show_progress_(show_progress) {
  if (!is_on_hub(source_)) {
    if (fs::is_directory(source_)) return;
    fail("{} is no folder; for a model on Hugging Face's hub, write hf:OWNER/NAME", source_);
  }
  const std::size_t at = source_.find('@');
  repository_ = source_.substr(0, at).substr(3);
  if (at != std::string::npos) revision_ = plain_name(source_.substr(at + 1), "a revision");
  const std::size_t slash = repository_.find('/');
  std::string folder = "models--" + plain_name(repository_.substr(0, slash), "a model's owner");
  if (slash != std::string::npos) {
    folder += "--" + plain_name(repository_.substr(slash + 1), "a model's name");
  }
  cache_ = hub_cache() / folder;
  const std::string offline = lower_case(variable("HF_HUB_OFFLINE"));
  is_offline_ = offline == "1" || offline == "true" || offline == "yes" || offline == "on";
  if (fs::is_directory(cache_ / "snapshots" / revision_)) commit_ = revision_;
}

std::optional<fs::path> ModelFiles::cached(const std::string& name) const {
  std::string commit = commit_;
  if (commit.empty()) std::ifstream(cache_ / "refs" / revision_) >> commit;
  if (commit.empty()) return {};
  const fs::path file = cache_ / "snapshots" / plain_name(commit, "a commit") / name;
  return fs::exists(file) ? std::optional(file) : std::nullopt;
}

std::optional<fs::path> ModelFiles::download(const std::string& name) {
  const fs::path locks = cache_.parent_path() / ".locks" / cache_.filename();
  make_folder(locks);
  const FileLock lock(locks / "reel", /*waits=*/true);
  std::string endpoint = variable("HF_ENDPOINT");
  if (endpoint.empty()) endpoint = "https://huggingface.co";
  endpoint.erase(endpoint.find_last_not_of('/') + 1);

  const std::string url = fmt::format("{}/{}/resolve/{}/{}", endpoint, repository_,
                                      commit_.empty() ? revision_ : commit_, name);
  // Mirrors give the commit and the ETag only in answer to HEAD.
  const http::Response response = http::get(url, access_token(), {});
  if (response.status == 404 && !commit_.empty()) {
    make_folder(cache_ / ".no_exist" / commit_);
    write_file(cache_ / ".no_exist" / commit_ / name, "");
    return {};
  }
  expect_success(response);
  const std::string commit =
      commit_.empty() ? plain_name(header(response.headers, "x-repo-commit"), "a commit") : commit_;
  Blob blob(cache_ / "blobs", name, response.headers, show_progress_);
  if (!blob.is_cached()) {
    expect_success(
        http::get(url, access_token(), [&](std::string_view bytes) { blob.add(bytes); }));
  }
  const fs::path target = "../../blobs" / blob.finish().filename();
  fs::path file = cache_ / "snapshots" / commit / name;
  make_folder(file.parent_path());
  if (!fs::exists(file)) {
    fs::remove(file);  // a link whose blob is gone
    fs::create_symlink(target, file);
  }
  if (commit_.empty() && commit != revision_) {
    make_folder(cache_ / "refs");
    write_file(cache_ / "refs" / revision_, commit);
  }
  return file;
}

std::optional<fs::path> ModelFiles::find(const std::string& name) {
  if (!is_on_hub(source_)) {
    const fs::path file = fs::path(source_) / name;
    return fs::exists(file) ? std::optional(file) : std::nullopt;
  }
  // A commit never changes, but a revision may have moved on.
  std::optional<fs::path> file = cached(plain_name(name, "a file's name"));
  const bool is_settled =
      !commit_.empty() && (file || fs::exists(cache_ / ".no_exist" / commit_ / name));
  if (!is_offline_ && !is_settled) {
    try {
      file = download(name);
    } catch (const std::runtime_error& error) {
      if (!file) fail("cannot download {} of {}: {}", name, source_, error.what());
      is_offline_ = true;  // what the cache has will do
    }
  }
  if (file) commit_ = file->parent_path().filename();
  return file;
}

fs::path ModelFiles::get(const std::string& name) {
  if (const std::optional<fs::path> file = find(name)) return *file;
  if (!is_offline_) fail("{} has no {}", source_, name);
  fail("the cache has no {} of {}, and HF_HUB_OFFLINE is set or the hub is out of reach", name,
       source_);
}

}  // namespace reel
