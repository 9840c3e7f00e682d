#include "reel/kernels/tuning.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <utility>

#include "reel/core/fail.h"
#include "reel/core/parse_number.h"

namespace reel::kernels {

CudaTuning CudaTuning::parse(std::string_view text) {
  CudaTuning tuning;
  using Field = std::pair<std::string_view, std::int64_t*>;
  const std::array fields{Field{"small_gemm_terms", &tuning.small_gemm_terms},
                          Field{"small_gemm_depth", &tuning.small_gemm_depth},
                          Field{"narrow_tile_columns", &tuning.narrow_tile_columns},
                          Field{"wide_tile_blocks", &tuning.wide_tile_blocks},
                          Field{"split_threads", &tuning.split_threads},
                          Field{"split_depth", &tuning.split_depth},
                          Field{"pointwise_blas_channels", &tuning.pointwise_blas_channels},
                          Field{"bf16_blas_side", &tuning.bf16_blas_side},
                          Field{"conv_launch_elements", &tuning.conv_launch_elements}};
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    const std::string_view name = item.substr(0, item.find('='));
    const auto* field = std::ranges::find(fields, name, &Field::first);
    if (field == fields.end()) {
      std::string names;
      for (const Field& each : fields) names += fmt::format(" {}", each.first);
      fail("REEL_CUDA_TUNING: unknown threshold '{}'; there are:{}", name, names);
    }
    const auto value =
        parse_number<std::int64_t>(item.substr(std::min(name.size() + 1, item.size())));
    if (!value || *value < 1 || *value > 1 << 30) {
      fail("REEL_CUDA_TUNING: expected {}=N with N from 1 to 2^30, got '{}'", name, item);
    }
    *field->second = *value;
  }
  return tuning;
}

CudaTuning& CudaTuning::current() {
  static CudaTuning tuning = [] {
    const char* text = std::getenv("REEL_CUDA_TUNING");
    return parse(text == nullptr ? "" : text);
  }();
  return tuning;
}

}  // namespace reel::kernels
