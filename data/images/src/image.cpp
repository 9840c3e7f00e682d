#include "image.h"

#include <string>

#include "reel/core/fail.h"
#include "reel/io/text.h"

namespace reel {
namespace {

constexpr std::int64_t longest_side = 65'535;
constexpr std::int64_t most_pixels = 1 << 27;

std::string start_of(const InputFile& file) {
  std::string start(12, ' ');
  start.resize(file.read_some_at(0, std::as_writable_bytes(std::span(start))));
  return start;
}

bool is_jpeg(std::string_view start) { return start.starts_with("\xff\xd8\xff"); }
bool is_png(std::string_view start) { return start.starts_with("\x89PNG"); }

}  // namespace

bool is_image_file(const std::filesystem::path& path) {
  const std::string start = start_of(InputFile(path));
  return is_jpeg(start) || is_png(start);
}

Image read_image(const std::filesystem::path& path, Decoding decoding) {
  InputFile file(path);
  if (file.size() == 0) fail("{}: not a JPEG or PNG image: the file is empty", file.name());
  const std::string start = start_of(file);
  if (is_jpeg(start)) return turn_upright(read_jpeg(file, decoding));
  if (is_png(start)) return turn_upright(read_png(file, decoding));
  fail("{}: not a JPEG or PNG image: it starts with {}", file.name(), excerpt(start));
}

Image read_listed_image(const std::filesystem::path& path, Decoding decoding) {
  try {
    return read_image(path, decoding);
  } catch (const Error& error) {
    fail("{}; --skip-unreadable passes over such files", error.what());
  }
}

void check_size(const InputFile& file, ImageSize size, std::int64_t most_pixels_a_byte) {
  const std::int64_t pixels = size.height * size.width;
  if (size.height > longest_side || size.width > longest_side || pixels > most_pixels) {
    fail("{}: the image claims {} x {} pixels, and the limit is {} a side and {} in all",
         file.name(), size.width, size.height, longest_side, most_pixels);
  }
  if (pixels / most_pixels_a_byte > file.size()) {
    fail("{}: the file is truncated: {} bytes cannot hold {} x {} pixels", file.name(), file.size(),
         size.width, size.height);
  }
}

}  // namespace reel
