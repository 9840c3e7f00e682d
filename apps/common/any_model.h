#pragma once

#include "reel/bag/ensemble.h"

#include "common/run.h"

namespace reel::apps {

inline constexpr const char* any_model_help =
    "The file of a model or an ensemble, the folder of its run or sweep, or what --pretrained "
    "takes";

/// One model is an ensemble of one.
Ensemble load_any_model(const Run& run, const std::filesystem::path& model, Device device);

}  // namespace reel::apps
