#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "reel/report/plot.h"

namespace reel {

class Graph;
namespace nn {
class Model;
}

/// What Observer::plot draws.
struct ObserverPlotOptions {
  std::string title;
  /// What the vertical axis shows.
  std::string label;
  /// The series to draw; all of them if empty. One that was never recorded is left out.
  std::vector<std::string> names;
  Scale scale = Scale::automatic;
};

/// Records named values by step, for a CSV file, for TensorBoard and for plots.
/// PyTorch: torch.utils.tensorboard.SummaryWriter
class Observer {
 public:
  struct Point {
    std::int64_t step;
    double value;
  };

  /// Keeps its values in memory only.
  Observer();
  /// Also keeps them in a CSV file and in TensorBoard's event files; either path may be empty.
  /// The folder is made if need be. Unless restore() comes first, the first values that are
  /// written replace those that an earlier Observer left there.
  explicit Observer(std::filesystem::path csv_file,
                    const std::filesystem::path& tensorboard_folder = {});
  ~Observer();
  Observer(Observer&&) noexcept;
  Observer& operator=(Observer&&) noexcept;

  /// The steps of one name must rise.
  void record(std::int64_t step, std::string_view name, double value);
  /// For TensorBoard, and free without it: a histogram of each parameter's finite values, from a
  /// sample if it is large. The steps must rise. It takes no memory from the context.
  void record_weights(std::int64_t step, const nn::Model& model);
  /// For TensorBoard. A run has one graph: the first.
  void record_graph(const Graph& graph);

  /// Empty for a name that was never recorded.
  std::vector<Point> series(std::string_view name) const;
  /// A row for each step, and a column for each name in the order of their first use.
  std::string csv() const;
  /// Brings the files up to date. The CSV file is replaced atomically.
  void flush();

  /// What has been recorded, as text for a checkpoint. It holds no times or paths.
  std::string history() const;
  /// Its part since the last archive_history(). Such parts, one to a line, make up the whole.
  std::string recent_history() const;
  void archive_history();
  /// Starts again from a history(). What was recorded after it goes, from the files too, so a
  /// resumed run shows each step once.
  void restore(std::string_view history) { restore({}, history); }
  void restore(std::string_view archived, std::string_view recent);

  /// Draws the values against their steps, with reel::plot.
  void plot(const std::filesystem::path& png, const ObserverPlotOptions& options = {}) const;

 private:
  struct State;
  void write_csv() const;

  std::unique_ptr<State> state_;
};

}  // namespace reel
