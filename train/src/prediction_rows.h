#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "reel/data/sample_keys.h"
#include "reel/train/model_file.h"

namespace reel {

/// What the model was trained to make of its logits.
nn::Output link_of(const nn::Model& model, const ModelInfo& info);
/// Where outputs that are fitted to classes by least squares are cut off.
inline constexpr double least_probability = 1e-6;

/// 1, or in segmentation the pixels.
inline std::int64_t rows_of_sample(const ModelInfo& info) {
  const Shape& input = info.description.input;
  return info.preprocessing.contains(masks_key) ? input.numel() / input[0] : 1;
}

/// Of the float64 matrices that Predictions holds.
using Row = std::span<double>;

inline Row row_of(const Tensor& matrix, std::int64_t row) {
  return {matrix.data<double>() + row * matrix.size(1), static_cast<std::size_t>(matrix.size(1))};
}

inline std::int64_t most_probable(Row row) { return std::ranges::max_element(row) - row.begin(); }

}  // namespace reel
