// The preprocessing of a model for images or arrays; docs/reference/formats.md has the values.
#pragma once

#include "reel/data/training_data.h"

namespace reel {

inline constexpr const char* shape_key = "shape";
inline constexpr const char* levels_key = "levels";
inline constexpr const char* layout_key = "layout";
inline constexpr const char* masks_key = "masks";
/// Also of a language model.
inline constexpr const char* pretrained_key = "pretrained";

/// The shape in which a sample was read, which has as many numbers as the model's `input`.
Shape stored_shape(const Preprocessing& preprocessing, const Shape& input);
void store_shape(Preprocessing& preprocessing, const Shape& shape);

/// A model without one had its images stretched.
Resize stored_resize(const Preprocessing& preprocessing);
void store_resize(Preprocessing& preprocessing, const Resize& resize);

}  // namespace reel
