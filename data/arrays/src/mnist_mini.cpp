// MNIST_mini.dat has no header and no labels. An image is 12x12, stored by columns at 4 bits a
// pixel, the high half of a byte first, and image n shows the digit n % 10.
#include <vector>

#include "reel/core/fail.h"
#include "reel/io/input_file.h"
#include "reel/io/text.h"

#include "formats.h"

namespace reel {
namespace {

constexpr std::int64_t side = 12;
constexpr std::int64_t pixels = side * side;
constexpr std::int64_t image_bytes = pixels / 2;
constexpr std::int64_t usual_images = 60'000;

// Whole images, by rows, at a byte a pixel.
class Pixels final : public ByteSource {
 public:
  explicit Pixels(InputFile file) : ByteSource(file.name()), file_(std::move(file)) {}

  std::int64_t read_some(std::int64_t offset, std::span<std::byte> bytes) override {
    std::vector<std::byte> packed(bytes.size() / 2);
    const std::int64_t images = file_.read_some_at(offset / 2, packed) / image_bytes;
    for (std::int64_t image = 0; image < images; ++image) {
      const std::byte* pairs = &packed[image * image_bytes];
      std::byte* to = &bytes[image * pixels];
      for (std::int64_t x = 0; x < side; ++x) {
        for (std::int64_t y = 0; y < side; y += 2) {
          const auto pair = std::to_integer<int>(*pairs++);
          to[y * side + x] = static_cast<std::byte>((pair >> 4) * 17);
          to[(y + 1) * side + x] = static_cast<std::byte>((pair & 15) * 17);
        }
      }
    }
    return images * pixels;
  }

 private:
  InputFile file_;
};

class Digits final : public ByteSource {
 public:
  using ByteSource::ByteSource;

  std::int64_t read_some(std::int64_t offset, std::span<std::byte> bytes) override {
    for (std::byte& digit : bytes) digit = static_cast<std::byte>(offset++ % 10);
    return std::ssize(bytes);
  }
};

}  // namespace

bool is_mnist_mini(const std::filesystem::path& path) {
  const std::string name = lower_case(path.filename());
  if (!name.ends_with(".dat")) return false;
  std::error_code error;
  return name.find("mnist") != std::string::npos ||
         std::filesystem::file_size(path, error) == usual_images * image_bytes;
}

ArrayPair open_mnist_mini(const std::filesystem::path& path) {
  InputFile file(path);
  const std::int64_t images = file.size() / image_bytes;
  if (file.size() % image_bytes != 0) {
    fail("{}: the file is truncated, or not MNIST_mini.dat: {} bytes are not whole images of {}",
         file.name(), file.size(), image_bytes);
  }
  const Element byte{Element::Kind::unsigned_integer, 1};
  return {{std::make_shared<Pixels>(std::move(file)), 0, byte, {images, side, side}},
          StoredArray{std::make_shared<Digits>(path.string()), 0, byte, {images}}};
}

}  // namespace reel
