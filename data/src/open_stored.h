// What open_data and open_new_data do for arrays and pictures.
#pragma once

#include "reel/data/open.h"

namespace reel {

enum class Source : std::uint8_t { table, arrays, pictures };
enum class Purpose : std::uint8_t { test, prediction };

/// Nothing is held out: `test` is the set that comes with the data, if one does.
TrainingData open_stored_whole(const std::filesystem::path& path, Source source,
                               const DataOptions& options);

/// As a model's training data was opened. A test needs labels; a prediction does without.
NewData open_stored_again(const std::filesystem::path& path, Source source, const Shape& input,
                          const Preprocessing& preprocessing,
                          const std::vector<std::string>& classes, const ReadOptions& options,
                          Purpose purpose);

}  // namespace reel
