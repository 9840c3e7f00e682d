#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace reel {

struct Cgroup {
  std::filesystem::path folder;
  int version;
};

/// The groups whose limits of a controller ("cpu", "memory") apply to this process: its own and
/// all their parents, since a scheduler limits the whole job. In a container the mount itself is
/// the container's group, and the other folders may be missing. /proc and /sys are under `root`.
std::vector<Cgroup> cgroups_for(std::string_view controller, const std::filesystem::path& root);

}  // namespace reel
