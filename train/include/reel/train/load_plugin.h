#pragma once

#include <filesystem>

namespace reel {

/// Runs a plugin's REEL_PLUGIN(), once for each file. It is native code, with all of the program's
/// rights. A file that is no plugin, or one for another reel, is refused before any of it runs. If
/// the plugin fails, nothing of it stays registered.
void load_plugin(const std::filesystem::path& file);

}  // namespace reel
