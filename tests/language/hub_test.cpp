#include <atomic>
#include <cstdlib>

#include "reel/data/model_files.h"
#include "reel/io/digest.h"
#include "reel/train/pretrained.h"

#include "language/local_server.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

// As on the real hub, weights come from another server, to which the first redirects.
class Hub : public ::testing::Test {
 protected:
  enum class Flaw : std::uint8_t { none, cut, cut_without_size, down, bad_etag };

  Hub() {
    fs::copy(REEL_MODELS "/llama3", model.path());
    ::setenv("HF_ENDPOINT", hub.url.c_str(), 1);
    ::setenv("HF_HUB_CACHE", cache.path().c_str(), 1);
    ::setenv("HF_TOKEN", "secret-word\n", 1);
    ::setenv("no_proxy", "127.0.0.1", 1);
    ::unsetenv("HF_HUB_OFFLINE");
  }
  ~Hub() override {
    for (const char* name : {"HF_ENDPOINT", "HF_HUB_CACHE", "HF_TOKEN", "HF_HUB_OFFLINE"})
      ::unsetenv(name);
  }

  std::string answer(const std::string& path) const {
    const std::string name = fs::path(path).filename();
    const std::string body = model.read(name);
    if (flaw == Flaw::down) return "HTTP/1.0 503 Down\r\n\r\n";
    if (!path.starts_with("/some/model/resolve/") || body.empty())
      return "HTTP/1.0 404 No\r\n\r\nno";
    const std::string etag = flaw == Flaw::bad_etag ? "../../escaped" : digest_of_bytes(body);
    if (name.ends_with(".safetensors")) {
      return fmt::format(
          "HTTP/1.0 302 Found\r\nX-Repo-Commit: abc123\r\nX-Linked-Etag: \"{}\"\r\n"
          "Content-Length: 0\r\nLocation: {}/{}\r\n\r\n",
          etag, storage.url, name);
    }
    return fmt::format(
        "HTTP/1.0 200 OK\r\nX-Repo-Commit: abc123\r\nETag: W/\"{}\"\r\n"
        "Content-Length: {}\r\n\r\n{}",
        etag, body.size(), body);
  }

  std::string stored(const std::string& path) const {
    const std::string body = model.read(path.substr(1));
    const std::string size = fmt::format("Content-Length: {}\r\n", body.size());
    return fmt::format("HTTP/1.0 200 OK\r\nETag: \"other\"\r\n{}\r\n{}",
                       flaw == Flaw::cut_without_size ? "" : size,
                       body.substr(0, body.size() - (flaw == Flaw::none ? 0 : 100)));
  }

  static void load() { load_pretrained("hf:some/model"); }

  std::atomic<Flaw> flaw = Flaw::none;
  TempFolder model, cache;
  fs::path repository = cache / "models--some--model";
  LocalServer storage{[this](const std::string& path) { return stored(path); }};
  LocalServer hub{[this](const std::string& path) { return answer(path); }};
};

TEST_F(Hub, FillsTheUsualCacheOnceAndKeepsTheTokenToItself) {
  load();
  EXPECT_EQ(cache.read("models--some--model/refs/main"), "abc123");
  const std::string shard = "model-00001-of-00002.safetensors";
  EXPECT_EQ(fs::read_symlink(repository / "snapshots/abc123" / shard),
            "../../blobs/" + digest_of_bytes(model.read(shard)));
  EXPECT_THAT(hub.requests(), Each(HasSubstr("Authorization: Bearer secret-word\r\n")));
  EXPECT_THAT(storage.requests(), ::testing::AllOf(SizeIs(4), Each(Not(HasSubstr("secret")))));
  for (const auto& entry : fs::recursive_directory_iterator(cache.path())) {
    if (entry.is_regular_file()) {
      EXPECT_THAT(cache.read(entry.path().native()), Not(HasSubstr("secret")));
    }
  }

  load();
  EXPECT_THAT(hub.requests(), SizeIs(1));  // whether main has moved
  load_pretrained("hf:some/model@abc123");
  EXPECT_THAT(hub.requests(), IsEmpty());
  flaw = Flaw::down;
  load();
  hub.requests();
  ::setenv("HF_HUB_OFFLINE", "1", 1);
  load();
  EXPECT_THAT([] { load_pretrained("hf:other/model"); }, fails_with("HF_HUB_OFFLINE"));
  EXPECT_THAT(hub.requests(), IsEmpty());
}

TEST_F(Hub, ABrokenDownloadLeavesNothing) {
  for (const Flaw each : {Flaw::cut, Flaw::cut_without_size}) {
    flaw = each;
    EXPECT_THAT(load, fails_with("cannot download model-00001"));
    for (const auto& blob : fs::directory_iterator(repository / "blobs")) {
      EXPECT_TRUE(cache.read(blob.path().native()).starts_with("{")) << blob;
    }
  }
  flaw = Flaw::none;
  EXPECT_NO_THROW(load());
}

TEST_F(Hub, NoNameLeavesTheCacheAndNoUnknownModelIsFetched) {
  EXPECT_THAT([] { ModelFiles("hf:../model"); }, fails_with("owner"));
  EXPECT_THAT([] { ModelFiles("hf:a/b/c"); }, fails_with("'b/c'"));
  EXPECT_THAT([] { load_pretrained("hf:other/model"); }, fails_with("404", "HF_TOKEN"));
  flaw = Flaw::bad_etag;
  EXPECT_THAT(load, fails_with("ETag"));
  flaw = Flaw::none;
  model.write("config.json", R"({"model_type": "t5"})");
  EXPECT_THAT(load, fails_with("hf:some/model", "t5"));
  EXPECT_THAT(storage.requests(), IsEmpty());
}

}  // namespace
}  // namespace reel::testing
