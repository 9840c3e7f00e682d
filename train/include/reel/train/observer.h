#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace reel {

struct PlotOptions {
  std::string title;
  /// What the vertical axis shows.
  std::string label;
  /// The series to draw; all of them if empty. One that was never recorded is left out.
  std::vector<std::string> names;
};

/// Records named values by step, for a CSV file and for plots.
class Observer {
 public:
  struct Point {
    std::int64_t step;
    double value;
  };

  /// Keeps its values in memory only.
  Observer() = default;
  /// Also keeps them in a file, which flush() brings up to date.
  explicit Observer(std::filesystem::path csv_file) : csv_file_(std::move(csv_file)) {}

  /// The steps of one name must rise.
  void record(std::int64_t step, std::string_view name, double value);
  /// Empty for a name that was never recorded.
  std::vector<Point> series(std::string_view name) const;

  /// A row for each step, and a column for each name in the order of their first use.
  std::string csv() const;
  /// Replaces the file atomically, if there is one.
  void flush() const;

  /// Draws a PNG with gnuplot, on a log scale if the values span a wide range. If gnuplot is
  /// missing or fails, that is an Error, and an older picture stays.
  void plot(const std::filesystem::path& png, const PlotOptions& options = {}) const;

 private:
  struct Series {
    std::string name;
    std::vector<Point> points;
  };

  std::filesystem::path csv_file_;
  std::vector<Series> series_;
};

}  // namespace reel
