// Keeps trials that read different contents of one file from being ranked together.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace reel::sweeps {

/// The digests of files and folders, by their paths as a command spells them.
using Digests = std::map<std::string, std::string>;

/// Fails if a path is in both, with different digests.
void expect_same_data(const Digests& earlier, const Digests& now);

/// Reads a file again only when it may have changed. Threads may share it.
class DataWatch {
 public:
  struct Look {
    std::string digest;
    /// Changes with every write, also of the same bytes.
    std::string stamp;
    /// If not, a change during a run shows that it is the program's output.
    bool is_input = false;
  };
  using Looks = std::map<std::string, Look>;

  /// Before a run: the data that its words name, outside its own folder. Fails if that is not the
  /// `earlier` trials'.
  Looks before(const std::vector<std::string>& words, const std::filesystem::path& own_folder,
               const Digests& earlier);
  /// After it: what it has read. Fails if that has changed meanwhile.
  Digests after(const Looks& before, const Digests& earlier);
  /// Of those paths that exist.
  Digests now(const Digests& earlier);

 private:
  Look look_at(const std::filesystem::path& path);
  Look look_at_file(const std::filesystem::path& file);

  std::mutex mutex_;
  Looks files_;
};

}  // namespace reel::sweeps
