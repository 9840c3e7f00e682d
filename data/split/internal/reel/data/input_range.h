// The range of a model's training inputs, and how new numbers are brought into it.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "reel/data/survey.h"
#include "reel/data/training_data.h"

namespace reel {

/// One range for each code of a table or each of a short array of features, else one for all. Empty
/// if none is stored.
std::vector<Range> stored_ranges(const Preprocessing& preprocessing);
/// Widens those that are stored.
void store_ranges(Preprocessing& preprocessing, std::vector<Range> ranges);

/// The least and the greatest of the numbers, but for the few that lie several times the spread of
/// the others beyond them, as a mistyped one does. There must be one, and no NaN.
std::pair<double, double> bulk_of(std::vector<double> numbers);

/// What new inputs are clamped to: a quarter more at each end. So a constant stays constant.
Range bounds_of(Range training);

/// Notes whether a model's arrays or images were bytes, which are divided by 255.
void store_number_type(Preprocessing& preprocessing, bool are_bytes);
/// A model from before version 2 of the data's rules has none.
bool has_number_type(const Preprocessing& preprocessing);
/// Whether they were floats or other numbers that are taken as they are.
bool has_plain_numbers(const Preprocessing& preprocessing);

/// Bytes as they were stored, from 0 to 255.
std::shared_ptr<const Dataset> undivided(std::shared_ptr<const Dataset> rows);

/// Arrays or images in the model's scale: the numbers of a file mean what they meant in its
/// training data, whatever their type. With `bound`, they are also clamped.
std::shared_ptr<const Dataset> in_model_scale(std::shared_ptr<const Dataset> rows, bool are_bytes,
                                              const Preprocessing& preprocessing, bool bound,
                                              const std::filesystem::path& path,
                                              DataReport& report);

}  // namespace reel
