#include "reel/io/decompress.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/iostreams/filter/gzip.hpp>
#include <zstd.h>

#include "reel/core/fail.h"
#include "reel/core/units.h"
#include "reel/io/input_file.h"

namespace reel {
namespace {

namespace io = boost::iostreams;

constexpr int buffer_bytes = 1 << 16;
// Deflate packs 1,032 to 1 at best, and zstd far more. Large real data comes nowhere near.
constexpr std::int64_t harmless_bytes = 256 << 20;
constexpr std::int64_t most_ratio = 200;

// Buffered, so that the first bytes of a pipe can be looked at and still be read.
class PlainStream final : public ByteStream {
 public:
  explicit PlainStream(const std::filesystem::path& path) : file_(path), buffer_(buffer_bytes) {}

  const std::string& name() const { return file_.name(); }

  // The next bytes; none at the end.
  std::string_view peek() {
    if (unread_.empty()) {
      const std::size_t count = file_.read_some(std::as_writable_bytes(std::span(buffer_)));
      unread_ = {buffer_.data(), count};
    }
    return unread_;
  }
  void skip(std::size_t count) {
    unread_.remove_prefix(count);
    position_ += static_cast<std::int64_t>(count);
  }
  std::int64_t position() const { return position_; }

  std::int64_t read(std::span<char> buffer) override {
    const std::size_t count = peek().copy(buffer.data(), buffer.size());
    skip(count);
    return static_cast<std::int64_t>(count);
  }

 private:
  InputFile file_;
  std::vector<char> buffer_;
  std::string_view unread_;
  std::int64_t position_ = 0;
};

class Archive : public ByteStream {
 public:
  explicit Archive(std::unique_ptr<PlainStream> file) : file_(std::move(file)) {}

  PlainStream& file() const { return *file_; }

  std::int64_t read(std::span<char> buffer) final {
    const std::int64_t count = unpack(buffer);
    unpacked_ += count;
    refuse_bomb(file_->name(), file_->position(), unpacked_);
    return count;
  }

 private:
  virtual std::int64_t unpack(std::span<char> buffer) = 0;

  std::unique_ptr<PlainStream> file_;
  std::int64_t unpacked_ = 0;
};

class GzipStream final : public Archive {
 public:
  using Archive::Archive;

 private:
  std::int64_t unpack(std::span<char> buffer) override {
    try {
      return std::max<std::int64_t>(0, gzip_.read(source_, buffer.data(), std::ssize(buffer)));
    } catch (const std::ios_base::failure&) {
      fail("{}: the gzip archive is truncated or damaged", file().name());
    }
  }

  struct Source {
    using char_type = char;
    using category = io::source_tag;

    std::streamsize read(char* bytes, std::streamsize count) const {
      const std::int64_t got = file->read({bytes, bytes + count});
      return got > 0 ? got : -1;
    }

    PlainStream* file;
  };

  Source source_{&file()};
  io::gzip_decompressor gzip_{io::gzip::default_window_bits, buffer_bytes};
};

class ZstdStream final : public Archive {
 public:
  using Archive::Archive;

 private:
  std::int64_t unpack(std::span<char> buffer) override {
    for (ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};;) {
      const std::string_view input = file().peek();
      if (input.empty() && is_between_frames_) return 0;
      ZSTD_inBuffer in{input.data(), input.size(), 0};
      const std::size_t wanted = ZSTD_decompressStream(stream_.get(), &out, &in);
      if (ZSTD_isError(wanted) || (input.empty() && out.pos == 0)) {
        fail("{}: the zstd archive is truncated or damaged, or was packed with --long above 27",
             file().name());
      }
      file().skip(in.pos);
      is_between_frames_ = wanted == 0;
      if (out.pos > 0) return static_cast<std::int64_t>(out.pos);
    }
  }

  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{ZSTD_createDStream(),
                                                                     ZSTD_freeDStream};
  bool is_between_frames_ = false;
};

bool is_gzip(std::string_view start) { return start.starts_with("\x1f\x8b"); }

// The second is a skippable frame, with which pzstd begins.
bool is_zstd(std::string_view start) {
  return start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18");
}

}  // namespace

bool is_compressed(std::string_view start) { return is_gzip(start) || is_zstd(start); }

void refuse_bomb(std::string_view name, std::int64_t packed_bytes, std::int64_t unpacked_bytes) {
  if (unpacked_bytes <= harmless_bytes || unpacked_bytes / most_ratio <= packed_bytes) return;
  fail(
      "{}: {} would unpack to {}, past the limit of {} times as much; if it is neither truncated "
      "nor a bomb, store it uncompressed",
      name, format_bytes(packed_bytes), format_bytes(unpacked_bytes), most_ratio);
}

std::unique_ptr<ByteStream> open_decompressed(const std::filesystem::path& path) {
  auto file = std::make_unique<PlainStream>(path);
  const std::string_view start = file->peek();
  if (is_gzip(start)) return std::make_unique<GzipStream>(std::move(file));
  if (is_zstd(start)) return std::make_unique<ZstdStream>(std::move(file));

  const auto is_zip_with = [&](std::string_view entry) {
    return start.starts_with("PK\x03\x04") && start.find(entry) != std::string_view::npos;
  };
  if (is_zip_with("xl/") || is_zip_with("opendocument.spreadsheet") ||
      start.starts_with("\xd0\xcf\x11\xe0")) {
    fail("{}: this is an Excel or OpenDocument workbook; save its sheet as CSV", file->name());
  }
  if (start.starts_with("PAR1\x15") || start.starts_with(std::string_view("ARROW1\0", 7))) {
    fail("{}: this is a {} file; convert it to CSV, as with pandas' to_csv(index=False)",
         file->name(), start.front() == 'P' ? "Parquet" : "Feather");
  }
  constexpr std::pair<std::string_view, std::string_view> other_archives[] = {{"PK\x03\x04", "zip"},
                                                                              {"BZh", "bzip2"},
                                                                              {"\3757zXZ", "xz"},
                                                                              {"7z\xbc\xaf", "7z"},
                                                                              {"Rar!\x1a", "rar"}};
  for (const auto& [magic, kind] : other_archives) {
    if (start.starts_with(magic)) {
      fail("{}: only gzip and zstd archives are read, and this is {}; unpack it first",
           file->name(), kind);
    }
  }
  return file;
}

std::int64_t look_ahead(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return 0;
  const std::unique_ptr<ByteStream> stream = open_decompressed(path);
  auto* archive = dynamic_cast<Archive*>(stream.get());
  if (archive == nullptr) return InputFile(path).size();
  std::vector<char> buffer(buffer_bytes);
  while (archive->file().position() <= harmless_bytes / most_ratio + buffer_bytes) {
    if (archive->read(buffer) == 0) break;
  }
  return 0;
}

}  // namespace reel
