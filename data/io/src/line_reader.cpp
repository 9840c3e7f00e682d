#include "reel/io/line_reader.h"

#include <algorithm>

#include "reel/core/fail.h"
#include "reel/io/decode.h"
#include "reel/io/decompress.h"

namespace reel {

LineReader::LineReader(const std::filesystem::path& path, const std::string& encoding)
    : name_(path.string()),
      known_bytes_(look_ahead(path)),
      stream_(decoded(open_decompressed(path), encoding, name_)),
      buffer_(1 << 16, '\0') {}

bool LineReader::fill() {
  if (unread_.empty()) unread_ = std::string_view(buffer_).substr(0, stream_->read(buffer_));
  return !unread_.empty();
}

LineReader::~LineReader() = default;

std::optional<std::string_view> LineReader::next() {
  if (after_cr_ && fill() && unread_.front() == '\n') unread_.remove_prefix(1);
  if (!fill()) return std::nullopt;
  ++number_;
  line_.clear();
  while (fill()) {
    const std::size_t length =
        std::ranges::find_if(unread_, [](char c) { return c == '\n' || c == '\r'; }) -
        unread_.begin();
    line_ += unread_.substr(0, length);
    unread_.remove_prefix(length);
    if (line_.size() > max_line_bytes) {
      refuse_if_not_text();
      fail("{}:{}: the line is longer than the limit of {} MiB", name_, number_,
           max_line_bytes >> 20);
    }
    if (!unread_.empty()) {
      after_cr_ = unread_.front() == '\r';
      unread_.remove_prefix(1);
      break;
    }
  }
  refuse_if_not_text();
  return line_;
}

void LineReader::refuse_if_not_text() const {
  if (line_.find('\0') == std::string::npos) return;
  fail(
      "{}:{}: expected text, but found a zero byte, as in binary data or in UTF-16 without a "
      "byte-order mark; save it as UTF-8",
      name_, number_);
}

}  // namespace reel
