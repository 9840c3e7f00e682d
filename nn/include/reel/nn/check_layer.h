// What reel tests of its own ops, for any layer.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/nn/description.h"

namespace reel {

/// What check_layer feeds the layer, and where.
struct LayerCheckOptions {
  /// Standard normal by default. Give others for a layer with a domain, and int64 for indices.
  nn::Init inputs = nn::init::normal(0, 1);
  /// Each is checked in itself, and against the CPU. By default the first GPU, if there is one.
  std::vector<Device> gpus = std::vector<Device>(Device::cuda_count() > 0 ? 1 : 0, Device::cuda());
  std::uint64_t seed = 0;
};

/// What has passed, and what could not be tried, in lines for people.
struct LayerCheckReport {
  std::vector<std::string> passed, skipped;
};
std::string to_string(const LayerCheckReport& report);

/// Makes a layer for samples of a shape.
using LayerMaker = std::function<nn::Layer(const nn::Scope&, const Shape& sample)>;

/// Checks a layer in both modes and both dtypes, on batches of shape `batch` and on odd, single and
/// empty ones: gradients against finite differences, strided operands, accumulation, SIMD widths,
/// determinism across thread counts, the dry run's memory, and CUDA against the CPU. The first
/// fault is an Error that names it and its case. No other thread may compute meanwhile.
LayerCheckReport check_layer(const LayerMaker& make, const Shape& batch,
                             const LayerCheckOptions& options = {});
/// For a function without parameters.
LayerCheckReport check_layer(const nn::Layer& function, const Shape& batch,
                             const LayerCheckOptions& options = {});
/// For a description, such as "myrms" or "conv(8, padding=1) relu".
LayerCheckReport check_layer(std::string_view description, const Shape& batch,
                             const LayerCheckOptions& options = {},
                             const nn::Vocabulary& words = nn::standard_words());

}  // namespace reel
