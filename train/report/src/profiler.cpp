#include "reel/report/profiler.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"

#include "profile_recorder.h"

namespace reel {
namespace {

// In the order of Profiler::Phase and of Recorder::Kind.
constexpr std::array phase_names{"forward", "backward", "other", "unaccounted"};
constexpr std::array kind_names{"forward", "backward", "section", "kernel"};

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Profiler::Profiler(ProfilerOptions options) {
  if (options.trace_events < 0) {
    fail("Profiler: trace_events must be 0 or more, got {}", options.trace_events);
  }
  if (Tracer::current() != nullptr) {
    fail("Profiler: this thread has one already; stop() that first");
  }
  recorder_ = std::make_unique<Recorder>(options.trace_events);
}

Profiler::~Profiler() { stop(); }

void Profiler::stop() { recorder_->finish(); }

std::vector<Profiler::Row> Profiler::rows() const { return recorder_->rows(); }

std::string Profiler::table() const {
  const std::vector<Row> all = rows();
  std::array<double, phase_names.size()> phases{};
  double total = 0;
  std::size_t width = 4;
  for (const Row& row : all) {
    phases[static_cast<int>(row.phase)] += row.seconds;
    total += row.seconds;
    width = std::max(width, row.name.size());
  }

  const auto line = [&](std::string_view phase, std::string_view name, std::int64_t calls,
                        double seconds) {
    const std::string share = fmt::format("{:<11} {:<{}} {:>9} {:>11.2f} {:>6.1f}%", phase, name,
                                          width, calls > 0 ? fmt::to_string(calls) : "",
                                          1e3 * seconds, total > 0 ? 100 * seconds / total : 0);
    if (calls == 0) return share + '\n';
    return fmt::format("{} {:>11.1f}\n", share, 1e6 * seconds / double(calls));
  };
  std::string text = fmt::format("{:<11} {:<{}} {:>9} {:>11} {:>7} {:>11}\n", "phase", "name",
                                 width, "calls", "total ms", "share", "µs a call");
  for (const Row& row : all) {
    if (row.phase == Phase::unaccounted) continue;
    text += line(phase_names[static_cast<int>(row.phase)], row.name, row.calls, row.seconds);
  }
  text += '\n';
  for (std::size_t i = 0; i < phases.size(); ++i) text += line(phase_names[i], "", 0, phases[i]);
  text += line("total", "", 0, total);
  if (const std::size_t kept = recorder_->spans().size(); recorder_->dropped_spans() > 0) {
    text += fmt::format("\nThe trace has room for the first {} events of {}.\n", kept,
                        kept + recorder_->dropped_spans());
  }
  if (recorder_->waited_for_gpu()) {
    text += "\nThe host waited for each GPU kernel, so the times include launches and waits.\n";
  }
  return text;
}

void Profiler::save_trace(const std::filesystem::path& json) const {
  std::vector<std::string> names;
  for (const std::string& name : recorder_->names()) names.push_back(json_string(name));

  // Viewers nest spans that start together in the order of the file, so the outer comes first.
  std::vector<Recorder::Span> spans = recorder_->spans();
  std::ranges::sort(spans, {},
                    [](const auto& span) { return std::pair(span.start, -span.length); });

  std::string text = R"({"traceEvents":[
{"name":"process_name","ph":"M","pid":1,"tid":1,"args":{"name":"reel"}})";
  for (const Recorder::Span& span : spans) {
    text += ",\n";
    text += fmt::format(R"({{"name":{},"cat":"{}","ph":"X","pid":1,"tid":1,)", names[span.name],
                        kind_names[static_cast<int>(span.kind)]);
    text += fmt::format(R"("ts":{:.3f},"dur":{:.3f}}})", 1e-3 * double(span.start),
                        1e-3 * double(span.length));
  }
  text +=
      fmt::format("\n],\"otherData\":{{\"dropped_events\":{}}}}}\n", recorder_->dropped_spans());
  write_file(json, text);
}

}  // namespace reel
