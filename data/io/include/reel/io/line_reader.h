#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace reel {

class ByteStream;

/// The lines of a text file, compressed or not. They may end in LF, CRLF or CR. Binary data and an
/// overlong line are errors.
class LineReader {
 public:
  static constexpr std::size_t max_line_bytes = 16 << 20;

  /// Text in `encoding`, or with a byte-order mark, comes as UTF-8. Any other comes as it is.
  explicit LineReader(const std::filesystem::path& path, const std::string& encoding = {});
  ~LineReader();

  /// The next line, without its end, valid until the next call; nothing after the last.
  std::optional<std::string_view> next();

  const std::string& name() const { return name_; }
  /// Of all the text; 0 for an archive or a pipe, whose length shows only at its end.
  std::int64_t known_bytes() const { return known_bytes_; }
  /// That of the last line returned, from 1.
  std::int64_t number() const { return number_; }

 private:
  bool fill();
  void refuse_if_not_text() const;

  std::string name_;
  std::int64_t known_bytes_;
  std::unique_ptr<ByteStream> stream_;
  std::string buffer_;
  std::string_view unread_;  // of buffer_
  std::string line_;
  std::int64_t number_ = 0;
  bool after_cr_ = false;
};

}  // namespace reel
