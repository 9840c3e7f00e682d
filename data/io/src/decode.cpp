#include "reel/io/decode.h"

#include <cerrno>
#include <cstdint>

#include <iconv.h>

#include "reel/core/fail.h"
#include "reel/io/text.h"

namespace reel {
namespace {

class DecodedStream final : public ByteStream {
 public:
  DecodedStream(std::unique_ptr<ByteStream> bytes, std::string encoding, std::string file)
      : bytes_(std::move(bytes)), encoding_(std::move(encoding)), file_(std::move(file)) {
    while (unread_.size() < 4 && read_more()) continue;
    using namespace std::string_view_literals;
    if (unread_.starts_with("\xff\xfe") || unread_.starts_with("\xfe\xff")) encoding_ = "UTF-16";
    if (unread_.starts_with("\xff\xfe\0\0"sv) || unread_.starts_with("\0\0\xfe\xff"sv))
      encoding_ = "UTF-32";
    if (encoding_.empty() || without_bom(unread_).size() < unread_.size()) return;
    iconv_t opened = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) {
      fail("there is no encoding {}; `iconv --list` names them", quote(encoding_));
    }
    converter_.reset(opened);
  }

  std::int64_t read(std::span<char> buffer) override {
    if (!converter_ && unread_.empty()) return bytes_->read(buffer);
    while (true) {
      const std::size_t count =
          converter_ ? convert(buffer) : unread_.copy(buffer.data(), buffer.size());
      if (!converter_) unread_.erase(0, count);
      if (count > 0) return static_cast<std::int64_t>(count);
      if (read_more()) continue;
      if (!unread_.empty()) fail("{}: it ends within a character of {}", file_, encoding_);
      return 0;
    }
  }

 private:
  bool read_more() {
    char more[1 << 14];
    const std::int64_t count = bytes_->read(more);
    unread_.append(more, count);
    return count > 0;
  }

  std::size_t convert(std::span<char> buffer) {
    char* in = unread_.data();
    char* out = buffer.data();
    std::size_t in_left = unread_.size();
    std::size_t out_left = buffer.size();
    if (iconv(converter_.get(), &in, &in_left, &out, &out_left) == std::size_t(-1) &&
        errno == EILSEQ) {
      fail("{}: it is not in {}, at {}", file_, encoding_, excerpt({in, in_left}));
    }
    unread_.erase(0, unread_.size() - in_left);
    return buffer.size() - out_left;
  }

  std::unique_ptr<ByteStream> bytes_;
  std::string encoding_, file_, unread_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
};

}  // namespace

std::unique_ptr<ByteStream> decoded(std::unique_ptr<ByteStream> bytes, const std::string& encoding,
                                    const std::string& file) {
  return std::make_unique<DecodedStream>(std::move(bytes), encoding, file);
}

}  // namespace reel
