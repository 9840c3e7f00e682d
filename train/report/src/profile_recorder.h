#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "reel/core/tracer.h"
#include "reel/report/profiler.h"

namespace reel {

/// Adds up the time of each op, and keeps the first spans for a trace.
class Profiler::Recorder final : public Tracer {
 public:
  using Nanoseconds = std::int64_t;
  enum class Kind : std::uint8_t { forward, backward, section, kernel };
  struct Span {
    Kind kind;
    std::int32_t name;  ///< see name()
    Nanoseconds start, length;
  };

  explicit Recorder(std::int64_t most_spans)
      : Tracer(/*hears_dry_runs=*/false), most_spans_(most_spans) {}

  void begin_kernel(Device device, const std::type_info& kernel) override;
  void begin_backward(std::string_view op) override;
  void begin_section(std::string_view name) override;
  void end() override;
  void end_op(const Op& op) override;
  /// Ends what is open, and stops the clock.
  void finish();

  std::vector<Row> rows() const;
  /// In the order of their ending.
  const std::vector<Span>& spans() const { return spans_; }
  std::int64_t dropped_spans() const { return dropped_spans_; }
  const std::vector<std::string>& names() const { return names_; }
  bool waited_for_gpu() const { return waited_for_gpu_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Total {
    std::int64_t calls = 0;
    Nanoseconds time = 0;
  };
  struct OpenSpan {
    Kind kind;
    std::int32_t name;
    Nanoseconds start;
    Device device = {};           // a kernel's
    Nanoseconds in_sections = 0;  // which have rows of their own
  };

  Nanoseconds now() const { return std::chrono::nanoseconds(Clock::now() - start_).count(); }
  std::int32_t number_of(std::string_view name);
  void count(Phase phase, std::int32_t name, Total total);
  void keep(const Span& span);
  void give_up_on_op();

  std::int64_t most_spans_;
  Clock::time_point start_ = Clock::now();
  std::optional<Nanoseconds> finished_;
  bool waited_for_gpu_ = false;

  std::vector<std::string> names_;
  std::map<std::string, std::int32_t, std::less<>> numbers_;
  std::unordered_map<const std::type_info*, std::int32_t> kernel_names_;

  std::vector<OpenSpan> open_;
  // The op that is running has no name yet: only a start, and its kernels by name.
  std::optional<Nanoseconds> op_start_;
  std::vector<std::pair<std::int32_t, Total>> op_kernels_;

  std::map<std::pair<Phase, std::int32_t>, Total> totals_;
  std::vector<Span> spans_;
  std::int64_t dropped_spans_ = 0;
};

}  // namespace reel
