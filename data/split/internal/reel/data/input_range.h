// The range of a model's training inputs, and how new numbers are brought into it.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "reel/data/survey.h"
#include "reel/data/training_data.h"

namespace reel {

/// One range for each input of a table or of a short array of features, else one for all. Empty if
/// none is stored.
std::vector<Range> stored_ranges(const Preprocessing& preprocessing);
/// Widens those that are stored.
void store_ranges(Preprocessing& preprocessing, std::vector<Range> ranges);

/// What new inputs are clamped to: a quarter more at each end. So a constant stays constant.
Range bounds_of(Range training);

/// Notes whether a model's arrays or images were bytes, which are divided by 255.
void store_number_type(Preprocessing& preprocessing, bool are_bytes);

/// Arrays or images in the model's scale: the numbers of a file mean what they meant in its
/// training data, whatever their type. With `bound`, they are also clamped.
std::shared_ptr<const Dataset> in_model_scale(std::shared_ptr<const Dataset> rows, bool are_bytes,
                                              const Preprocessing& preprocessing, bool bound,
                                              const std::filesystem::path& path,
                                              DataReport& report);

}  // namespace reel
