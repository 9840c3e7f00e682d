#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace reel {

/// Bytes that come a piece at a time.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Puts the next bytes at the start of `buffer` and returns their number: 0 only at the end.
  virtual std::int64_t read(std::span<char> buffer) = 0;
};

/// Whether a file that starts with these four bytes is gzip or zstd.
bool is_compressed(std::string_view start);

/// Refuses an archive, or the start of one, that unpacks to more than real data does.
void refuse_bomb(std::string_view name, std::int64_t packed_bytes, std::int64_t unpacked_bytes);

/// The contents of a file or pipe that is plain, gzip or zstd, as its first bytes tell. A damaged
/// or truncated archive is an error, and so are a bomb and any other well-known kind of archive.
std::unique_ptr<ByteStream> open_decompressed(const std::filesystem::path& path);

/// For a reader that is much slower than unpacking: a look at the file's start, which refuses a
/// bomb at once. Returns the size of a plain file; 0 for an archive or a pipe.
std::int64_t look_ahead(const std::filesystem::path& path);

}  // namespace reel
