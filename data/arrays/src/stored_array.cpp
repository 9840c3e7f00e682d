#include "stored_array.h"

#include <algorithm>

#include "reel/core/fail.h"
#include "reel/io/decompress.h"
#include "reel/io/input_file.h"

namespace reel {
namespace {

// Not mapped: pages that were touched once would count as the process's own memory.
class PlainFile final : public ByteSource {
 public:
  explicit PlainFile(InputFile file) : ByteSource(file.name()), file_(std::move(file)) {}

  std::int64_t read_some(std::int64_t offset, std::span<std::byte> bytes) override {
    return file_.read_some_at(offset, bytes);
  }
  void expect_size(std::int64_t bytes) override { check_size(bytes, file_.size()); }

 private:
  InputFile file_;
};

class PackedFile final : public ByteSource {
 public:
  PackedFile(const std::filesystem::path& path, std::int64_t packed_bytes)
      : ByteSource(path.string()), stream_(open_decompressed(path)), packed_bytes_(packed_bytes) {}

  bool seekable() const override { return false; }

  std::int64_t read_some(std::int64_t offset, std::span<std::byte> bytes) override {
    std::span rest(reinterpret_cast<char*>(bytes.data()), bytes.size());
    while (!rest.empty()) {
      const std::int64_t count = stream_->read(rest);
      if (count == 0) break;
      rest = rest.subspan(count);
    }
    const std::int64_t done = std::ssize(bytes) - std::ssize(rest);
    // Reading past the end also has the checksum checked.
    if (char more = 0; offset + done == size_ && stream_->read({&more, 1}) != 0) {
      fail("{}: the file is too long: its header says {} bytes", name(), size_);
    }
    return done;
  }

  void expect_size(std::int64_t bytes) override {
    refuse_bomb(name(), packed_bytes_, bytes);
    size_ = bytes;
  }

 private:
  std::unique_ptr<ByteStream> stream_;
  std::int64_t packed_bytes_;
  std::int64_t size_ = -1;
};

}  // namespace

void ByteSource::read(std::int64_t offset, std::span<std::byte> bytes) {
  if (read_some(offset, bytes) != std::ssize(bytes)) fail("{}: the file is truncated", name_);
}

void ByteSource::check_size(std::int64_t expected, std::int64_t actual) const {
  if (expected == actual) return;
  fail("{}: the file is {}: its header says {} bytes, and it has {}", name_,
       expected > actual ? "truncated" : "too long", expected, actual);
}

void expect_numbers(const StoredArray& array) {
  if (array.element.is_text())
    fail("{}: it holds strings, where numbers are expected", array.name());
}

std::shared_ptr<ByteSource> open_bytes(const std::filesystem::path& path) {
  InputFile file(path);
  const std::int64_t size = file.size();
  std::string start(4, ' ');
  file.read_some_at(0, std::as_writable_bytes(std::span(start)));
  if (is_compressed(start)) return std::make_shared<PackedFile>(path, size);
  return std::make_shared<PlainFile>(std::move(file));
}

std::string first_bytes(const std::filesystem::path& path, std::int64_t count) {
  std::string start(count, ' ');
  start.resize(open_bytes(path)->read_some(0, std::as_writable_bytes(std::span(start))));
  return start;
}

}  // namespace reel
