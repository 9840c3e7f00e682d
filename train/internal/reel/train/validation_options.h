#pragma once

#include <string>

#include "reel/train/validation.h"

namespace reel {

/// The name under which checkpoints and members keep their data's version, from 2 on.
inline constexpr const char* data_version_setting = "data version";

/// "validation_accuracy" for "test_accuracy".
std::string validation_twin(const std::string& score);

/// Has early stopping and the plateau schedule watch the validation rows, or without any, the
/// training loss.
void watch_validation(FitOptions& options, bool has_validation);

}  // namespace reel
