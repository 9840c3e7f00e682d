#pragma once

#include <string>
#include <vector>

#include "reel/sweep/settings.h"

#include "common/flag.h"

namespace reel::apps {

/// The flags that declare a sweep's settings. Each value is "name=...".
struct SettingFlags {
  std::vector<std::string> grid, range, set, dev;

  std::vector<Flag> declare();
  /// If one flag gives a name twice, the later wins.
  std::vector<AnySetting> settings() const;
};

}  // namespace reel::apps
