#include <mutex>

#include <zip.h>

#include "reel/core/fail.h"
#include "reel/io/decompress.h"
#include "reel/io/input_file.h"
#include "reel/io/text.h"

#include "formats.h"

namespace reel {
namespace {

struct Archive {
  explicit Archive(const std::filesystem::path& path)
      : file(path), name(path.string()), bytes(file.size()) {
    int code = 0;
    zip.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
    if (zip == nullptr) fail("{}: the zip archive is truncated or damaged", name);
  }

  InputFile file;  // tells of changes, which libzip does not
  std::string name;
  std::int64_t bytes;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip{nullptr, zip_discard};
  std::mutex mutex;  // its entries share one file position
};

class Entry final : public ByteSource {
 public:
  Entry(std::shared_ptr<Archive> archive, const zip_stat_t& status)
      : ByteSource(fmt::format("{}, array {}", archive->name, excerpt(status.name))),
        archive_(std::move(archive)),
        size_(static_cast<std::int64_t>(status.size)),
        packed_size_(static_cast<std::int64_t>(status.comp_size)),
        stored_(status.comp_method == ZIP_CM_STORE) {
    if (packed_size_ < 0 || packed_size_ > archive_->bytes || (stored_ && size_ > packed_size_)) {
      fail("{}: the archive is truncated or damaged: it cannot hold {} bytes", name(), status.size);
    }
    file_.reset(zip_fopen_index(archive_->zip.get(), status.index, 0));
    if (file_ == nullptr) fail("{}: {}", name(), zip_strerror(archive_->zip.get()));
  }

  bool seekable() const override { return stored_; }

  std::int64_t read_some(std::int64_t offset, std::span<std::byte> bytes) override {
    const std::scoped_lock lock(archive_->mutex);
    if (offset != position_) check(zip_fseek(file_.get(), offset, SEEK_SET));
    position_ = offset;
    while (!bytes.empty()) {
      // zlib counts in 32 bits.
      const std::size_t most = std::min<std::size_t>(bytes.size(), 1 << 20);
      const std::int64_t count = check(zip_fread(file_.get(), bytes.data(), most));
      if (count == 0) break;
      position_ += count;
      bytes = bytes.subspan(count);
    }
    archive_->file.expect_unchanged();
    if (position_ == size_) check_end();
    return position_ - offset;
  }

  void expect_size(std::int64_t bytes) override {
    check_size(bytes, size_);
    refuse_bomb(name(), packed_size_, bytes);
  }

 private:
  // Reading past the end has the checksum checked.
  void check_end() {
    char more = 0;
    if (check(zip_fread(file_.get(), &more, 1)) != 0) fail("{}: the entry is too long", name());
  }

  std::int64_t check(std::int64_t result) const {
    if (result >= 0) return result;
    archive_->file.expect_unchanged();
    fail("{}: the archive is damaged: {}", name(), zip_file_strerror(file_.get()));
  }

  std::shared_ptr<Archive> archive_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_{nullptr, zip_fclose};
  std::int64_t size_, packed_size_;
  bool stored_;
  std::int64_t position_ = 0;
};

}  // namespace

NamedArrays open_npz(const std::filesystem::path& path) {
  const auto archive = std::make_shared<Archive>(path);
  NamedArrays arrays;
  for (std::int64_t i = 0; i < zip_get_num_entries(archive->zip.get(), 0); ++i) {
    zip_stat_t status;
    if (zip_stat_index(archive->zip.get(), i, 0, &status) != 0) {
      fail("{}: {}", archive->name, zip_strerror(archive->zip.get()));
    }
    const std::filesystem::path name = status.name;
    if (name.extension() != ".npy") continue;
    if (arrays.contains(name.stem())) {
      fail("{}: it holds two arrays called {}", archive->name, excerpt(name.stem().string()));
    }
    arrays[name.stem()] = [=] { return open_npy(std::make_shared<Entry>(archive, status)); };
  }
  if (arrays.empty()) fail("{}: this zip archive holds no .npy arrays; unpack it", archive->name);
  return arrays;
}

}  // namespace reel
