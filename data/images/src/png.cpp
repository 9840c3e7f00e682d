#include <algorithm>
#include <cstdio>
#include <new>

#include <png.h>

#include "reel/core/fail.h"

#include "image.h"

namespace reel {
namespace {

constexpr std::int64_t most_bits_a_byte = 8 * 1032;  // deflate's best

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp): libpng has no other way to report an error
class PngDecoder {
 public:
  explicit PngDecoder(InputFile& file)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info(png_create_info_struct(png)),
        file_(file) {
    if (info == nullptr) throw std::bad_alloc();
  }
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  // libpng leaves by longjmp, so `calls` must make nothing that has a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) != 0) {
      fail("{}: cannot decode the PNG: {}", file_.name(),
           std::feof(file_.handle()) ? "the file is truncated" : message_);
    }
    calls();
  }

  void read_header() {
    guard([&] {
      png_init_io(png, file_.handle());
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // check_size says it better
      // Text and profiles are of no use here, and may be packed or claim any length.
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                  reinterpret_cast<png_const_bytep>("eXIf"), 1);
      png_read_info(png, info);
    });
  }

  int orientation() const {
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    return png_get_eXIf_1(png, info, &size, &exif) == 0 ? 1 : exif_orientation({exif, size});
  }

  // EXIF data may follow the pixels. Damage there costs the image nothing.
  int last_orientation() const {
    if (setjmp(png_jmpbuf(png)) == 0) png_read_end(png, info);
    return orientation();
  }

  png_structp png;
  png_infop info;

 private:
  static void on_error(png_structp png, png_const_charp message) {
    auto& self = *static_cast<PngDecoder*>(png_get_error_ptr(png));
    std::snprintf(self.message_, sizeof self.message_, "%s", message);
    png_longjmp(png, 1);
  }
  static void on_warning(png_structp, png_const_charp) {}

  InputFile& file_;
  char message_[200] = {};
};
// NOLINTEND(modernize-avoid-setjmp-longjmp)

// From 16 bits to 8. A pixel has `samples` of them, which may end in its opacity.
void apply_levels(Image& image, std::int64_t samples, const Decoding& decoding) {
  const auto count = std::ssize(image.pixels) / 2;
  for (std::int64_t i = 0; i < count; ++i) {
    const int value = image.pixels[2 * i] | image.pixels[2 * i + 1] << 8;
    const bool is_opacity = i % samples == image.size.channels;
    if (decoding.histogram != nullptr && !is_opacity) ++(*decoding.histogram)[value];
    const auto [black, white] = is_opacity ? Levels() : decoding.levels;
    image.pixels[i] =
        std::clamp<std::int64_t>(((value - black) * 510 / (white - black) + 1) / 2, 0, 255);
  }
  image.pixels.resize(count);
}

// On white, as viewers show it, unless all that is drawn is white too.
void lay_on_ground(Image& image) {
  const std::int64_t colours = image.size.channels;
  std::vector<std::uint8_t>& pixels = image.pixels;
  int ground = 0;
  for (std::size_t at = 0; at < pixels.size() && ground == 0; at += colours + 1) {
    const int darkest = *std::min_element(&pixels[at], &pixels[at + colours]);
    if ((255 - darkest) * pixels[at + colours] > 32 * 255) ground = 255;
  }
  std::size_t to = 0;
  for (std::size_t at = 0; at < pixels.size(); at += colours + 1) {
    const int opacity = pixels[at + colours];
    for (int i = 0; i < colours; ++i) {
      pixels[to++] = (pixels[at + i] * opacity + ground * (255 - opacity) + 127) / 255;
    }
  }
  pixels.resize(to);
}

}  // namespace

Image read_png(InputFile& file, Decoding decoding) {
  PngDecoder decoder(file);
  decoder.read_header();
  png_structp png = decoder.png;
  png_infop info = decoder.info;
  const bool colour = (png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) != 0;
  Image image{
      .size = {png_get_image_height(png, info), png_get_image_width(png, info), colour ? 3 : 1},
      .orientation = decoder.orientation()};
  const int bits_a_pixel = png_get_bit_depth(png, info) * png_get_channels(png, info);
  check_size(file, image.size, most_bits_a_byte / bits_a_pixel);
  const bool is_deep = png_get_bit_depth(png, info) == 16;
  if (decoding.header_only || (decoding.histogram != nullptr && !is_deep)) return image;

  const bool keeps_depth =
      is_deep && (decoding.levels != Levels() || decoding.histogram != nullptr);
  decoder.guard([&] {
    png_set_expand(png);  // palettes, transparent colours, and fewer bits than 8
    if (keeps_depth) png_set_swap(png);
    if (!keeps_depth) png_set_scale_16(png);
    if (decoding.version == 1) png_set_strip_alpha(png);
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  const std::size_t row_bytes = png_get_rowbytes(png, info);
  image.pixels.resize(image.size.height * row_bytes);
  std::vector<png_bytep> rows(image.size.height);
  for (std::int64_t y = 0; y < image.size.height; ++y) rows[y] = &image.pixels[y * row_bytes];
  decoder.guard([&] { png_read_image(png, rows.data()); });
  if (decoding.version > 1) image.orientation = decoder.last_orientation();

  const std::int64_t samples = png_get_channels(png, info);
  if (keeps_depth) apply_levels(image, samples, decoding);
  if (samples > image.size.channels) lay_on_ground(image);
  return image;
}

}  // namespace reel
