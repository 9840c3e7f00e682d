#pragma once

#include "export/convert.h"

namespace reel::onnx {

/// From raw data to the model's input, as open_new_data does it, but in ops. It has no `output`.
Function preprocessing_of(const ModelInfo& info, Device device);

}  // namespace reel::onnx
