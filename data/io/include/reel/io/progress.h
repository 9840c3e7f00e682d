#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "reel/core/stopwatch.h"

namespace reel {

/// "8.2s", "3m05s", "2h14m"
std::string format_duration(double seconds);

/// Shows on standard error how far a job has come: on a terminal as a bar that is redrawn in
/// place, and elsewhere as a plain line every few seconds.
class Progress {
 public:
  struct Options {
    std::string label;  ///< "train"
    std::int64_t total = 0;
    std::string unit;  ///< "steps"
    bool visible = true;
  };
  explicit Progress(Options options);
  /// Shows where the job ended.
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// For a job that resumes: what was done before does not count towards the rate.
  void start_from(std::int64_t done) { done_before_ = done; }
  /// Cheap enough to call at every step.
  void update(std::int64_t done);
  /// Text for the end of the line, such as the latest loss.
  void set_detail(std::string detail) { detail_ = std::move(detail); }
  /// Prints a line that stays.
  void note(std::string_view text) const;

 private:
  std::string line(bool finished) const;
  void show(bool finished) const;

  Options options_;
  bool terminal_;
  std::int64_t done_ = 0, done_before_ = 0;
  std::string detail_;
  Stopwatch running_, since_shown_;
};

}  // namespace reel
