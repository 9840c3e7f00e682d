#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "reel/kernels/profile_section.h"

namespace reel {

/// Bounds a profiler's memory.
struct ProfilerOptions {
  /// The trace ends after this many events, of 24 bytes each. The table covers the whole run.
  std::int64_t trace_events = 200'000;
};

/// Times what its thread does, from its making until stop() or its end. On a GPU it waits for each
/// kernel, so a profiled run is slower there, and a kernel's time includes its launch.
/// PyTorch: torch.profiler.profile
class Profiler {
 public:
  enum class Phase : std::uint8_t {
    forward,      ///< an op's kernels
    backward,     ///< an op's backward function
    other,        ///< a ProfileSection, such as "optimizer" and "data", or a kernel of no op
    unaccounted,  ///< the rest of the time
  };
  struct Row {
    Phase phase = Phase::other;
    std::string name;
    std::int64_t calls = 0;
    double seconds = 0;
  };

  explicit Profiler(ProfilerOptions options = {});
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  /// Ends the timing; the results stay.
  void stop();

  /// The slowest first, and last what is unaccounted for. They add up to the time profiled.
  std::vector<Row> rows() const;
  /// The rows as text, with their shares and a total for each phase.
  std::string table() const;
  /// Writes Chrome's trace format, which ui.perfetto.dev and chrome://tracing open.
  void save_trace(const std::filesystem::path& json) const;

 private:
  class Recorder;
  std::unique_ptr<Recorder> recorder_;
};

}  // namespace reel
