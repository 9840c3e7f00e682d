// Data that a user's code makes or reads, under a name that stands wherever a path does.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "reel/data/stored_data.h"

namespace reel {

/// Gets what follows the name and a colon: "clips/" of `wav:clips/`. It gives `train`, with
/// `class_names` if the targets are classes, and perhaps `test`. reel splits them as it does
/// arrays.
using DataSource = std::function<StoredData(const std::string& argument)>;

/// For open_data, open_new_data and --data. A name that is taken is an error.
void register_data(const std::string& name, DataSource open);

/// Whether it is such a name, with or without an argument. A file of that name is `./name`.
bool is_registered_data(const std::filesystem::path& path);

}  // namespace reel
