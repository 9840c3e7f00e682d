#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace reel::tensorboard {

/// One run's folder of event files. Each start or resume adds a file, which only grows while it
/// is the newest. Files that other programs wrote are left alone.
class EventLog {
 public:
  /// Touches nothing until there is something to write.
  explicit EventLog(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Takes a scalar's or a histogram's record.
  void add(std::string_view record) { values_ += record; }
  /// Does nothing if the run has a graph.
  void set_graph(std::string_view graph_def);
  /// The first values that it writes replace an earlier run's files, unless rewind() came first.
  void flush();

  using LastSteps = std::map<std::string, std::int64_t>;
  struct Extent {
    LastSteps scalars;
    std::optional<std::int64_t> histograms;
  };
  /// Continues the run in the folder, less all that lies beyond `kept`. Returns how far the
  /// scalars in the files then reach, which is less if a kill or a deletion took some.
  LastSteps rewind(const Extent& kept);

 private:
  void start_file();

  std::filesystem::path folder_;
  std::filesystem::path file_;  // empty until the first write
  std::string graph_, values_;  // not yet written
  bool has_graph_ = false;
  bool owns_folder_ = false;  // else its files may be an earlier run's
  std::int64_t first_step_ = 0;
};

}  // namespace reel::tensorboard
