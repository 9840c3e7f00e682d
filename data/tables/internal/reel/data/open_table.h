// What open_data, open_new_data and target_scale do for a table.
#pragma once

#include "reel/data/training_data.h"

namespace reel::table {

/// Where Preprocessing keeps a table's encoding.
inline constexpr const char* preprocessing_key = "table";

/// With all but test_data and validation_data.
TrainingData open_for_training(const std::filesystem::path& path, const DataOptions& options);

NewData open_for_model(const std::filesystem::path& path, const Preprocessing& preprocessing,
                       const TableFormat& format);

/// The rows that have a target. A table without any, or with an unknown class, is an error.
NewData open_for_testing(const std::filesystem::path& path, const Preprocessing& preprocessing,
                         const TableFormat& format);

/// Rows from open_for_testing as the record of seen rows knows them; null for any others.
std::unique_ptr<Dataset> codes_of(const Dataset& rows);

TargetScale target_scale(const std::string& stored);

}  // namespace reel::table
