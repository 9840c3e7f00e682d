#include "cgroups.h"

#include <fstream>
#include <string>

#include <fmt/format.h>

namespace reel {

namespace fs = std::filesystem;

std::vector<Cgroup> cgroups_for(std::string_view controller, const fs::path& root) {
  std::vector<Cgroup> groups;
  const auto add_along = [&](fs::path folder, const fs::path& group, int version) {
    groups.push_back({folder, version});
    for (const fs::path& part : group.relative_path()) groups.push_back({folder /= part, version});
  };
  const fs::path mounts = root / "sys/fs/cgroup";
  std::ifstream lines(root / "proc/self/cgroup");
  // Lines such as "4:cpu,cpuacct:/job" for version 1, and "0::/job" for version 2.
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    if (controllers.empty()) {
      add_along(mounts, group, 2);
    } else if ((',' + controllers + ',').find(fmt::format(",{},", controller)) !=
               std::string::npos) {
      std::error_code unreadable;
      const bool is_named_for_all = fs::exists(mounts / controllers, unreadable);
      add_along(is_named_for_all ? mounts / controllers : mounts / controller, group, 1);
    }
  }
  return groups;
}

}  // namespace reel
