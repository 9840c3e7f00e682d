// What open_data and open_new_data do for arrays, images and registered data.
#pragma once

#include "reel/data/open.h"
#include "reel/data/sample_keys.h"

namespace reel {

enum class Source : std::uint8_t { table, arrays, images, registered };
enum class Purpose : std::uint8_t { test, prediction };

/// By a name for which is_registered_data holds.
StoredData open_registered(const std::string& text);

/// With all but test_data and validation_data.
TrainingData open_stored_for_training(const std::filesystem::path& path, Source source,
                                      const DataOptions& options);

/// As a model's training data was opened. A test needs labels; a prediction does without.
NewData open_stored_again(const std::filesystem::path& path, Source source, const Shape& input,
                          const Preprocessing& preprocessing,
                          const std::vector<std::string>& classes, const ReadOptions& options,
                          Purpose purpose);

}  // namespace reel
