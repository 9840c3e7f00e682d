#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <numeric>

#include <jpeglib.h>
// It needs jpeglib.h first.
#include <jerror.h>

#include "reel/core/fail.h"

#include "image.h"

namespace reel {
namespace {

constexpr std::int64_t most_pixels_a_byte = 1024;  // a block of 64 takes a bit at least
constexpr int most_scans = 500;                    // each is a pass over the whole image
constexpr int exif_marker = JPEG_APP0 + 1;

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp): libjpeg has no other way to report an error
class JpegDecoder {
 public:
  explicit JpegDecoder(InputFile& file) : file_(file) {
    jpeg.err = jpeg_std_error(&errors_);
    jpeg.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
  }
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  // libjpeg leaves by longjmp, so `calls` must make nothing that has a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(escape_) != 0) fail("{}: cannot decode the JPEG: {}", file_.name(), message_);
    calls();
  }

  void read_header() {
    guard([&] {
      jpeg_create_decompress(&jpeg);
      jpeg.progress = &progress_;
      jpeg_stdio_src(&jpeg, file_.handle());
      jpeg_save_markers(&jpeg, exif_marker, 0xffff);
      jpeg_read_header(&jpeg, TRUE);
    });
  }

  int orientation() const {
    constexpr char exif[] = "Exif\0";
    for (const auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
      const std::span data(marker->data, marker->data_length);
      if (data.size() > sizeof exif && std::memcmp(data.data(), exif, sizeof exif) == 0) {
        return exif_orientation(data.subspan(sizeof exif));
      }
    }
    return 1;
  }

  jpeg_decompress_struct jpeg{};

 private:
  static void on_error(j_common_ptr common) {
    auto& self = *static_cast<JpegDecoder*>(common->client_data);
    common->err->format_message(common, self.message_);
    std::longjmp(self.escape_, 1);
  }

  // After these warnings libjpeg would make up the pixels that it lacks.
  static void on_message(j_common_ptr common, int) {
    switch (common->err->msg_code) {
      case JWRN_JPEG_EOF:
      case JWRN_HIT_MARKER:
      case JWRN_HUFF_BAD_CODE:
      case JWRN_MUST_RESYNC: on_error(common); break;
      default: break;
    }
  }

  static void on_progress(j_common_ptr common) {
    auto& self = *static_cast<JpegDecoder*>(common->client_data);
    if (self.jpeg.input_scan_number <= most_scans) return;
    std::snprintf(self.message_, sizeof self.message_, "it has over %d scans", most_scans);
    std::longjmp(self.escape_, 1);
  }

  InputFile& file_;
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  char message_[JMSG_LENGTH_MAX] = {};
};
// NOLINTEND(modernize-avoid-setjmp-longjmp)

// Inks are stored as what they leave of the light, as Adobe's programs began to.
void cmyk_to_rgb(std::vector<std::uint8_t>& pixels) {
  const std::size_t count = pixels.size() / 4;
  for (std::size_t i = 0; i < count; ++i) {
    const int black = pixels[4 * i + 3];
    for (int ink = 0; ink < 3; ++ink)
      pixels[3 * i + ink] = (pixels[4 * i + ink] * black + 127) / 255;
  }
  pixels.resize(3 * count);
}

}  // namespace

Image read_jpeg(InputFile& file, Decoding decoding) {
  JpegDecoder decoder(file);
  jpeg_decompress_struct& jpeg = decoder.jpeg;
  decoder.read_header();
  Image image{.size = {jpeg.image_height, jpeg.image_width, jpeg.num_components == 1 ? 1 : 3},
              .orientation = decoder.orientation()};
  check_size(file, image.size, most_pixels_a_byte);
  if (jpeg.out_color_space == JCS_UNKNOWN) {
    fail("{}: the JPEG has {} channels, not 1, 3 or 4", file.name(), jpeg.num_components);
  }
  if (decoding.header_only || decoding.histogram != nullptr) return image;

  const std::int64_t side = std::min(image.size.height, image.size.width);
  // A side that is rounded up would stretch the image.
  const std::int64_t unit =
      decoding.version > 1 ? std::gcd(image.size.height, image.size.width) : 8;
  while (decoding.least_side > 0 && jpeg.scale_denom < 8 && unit % (2 * jpeg.scale_denom) == 0 &&
         side / (2 * jpeg.scale_denom) >= decoding.least_side) {
    jpeg.scale_denom *= 2;
  }
  decoder.guard([&] { jpeg_start_decompress(&jpeg); });
  image.size.height = jpeg.output_height;
  image.size.width = jpeg.output_width;
  const std::int64_t row_bytes = image.size.width * jpeg.output_components;
  image.pixels.resize(image.size.height * row_bytes);
  decoder.guard([&] {
    while (jpeg.output_scanline < jpeg.output_height) {
      JSAMPROW row = &image.pixels[jpeg.output_scanline * row_bytes];
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
  });
  if (jpeg.out_color_space == JCS_CMYK) cmyk_to_rgb(image.pixels);
  return image;
}

}  // namespace reel
