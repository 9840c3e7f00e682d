#include "tensorboard/event_log.h"

#include <algorithm>
#include <charconv>
#include <ctime>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "reel/io/atomic_file.h"
#include "reel/io/folders.h"
#include "reel/io/log_file.h"

#include "tensorboard/events.h"

namespace reel::tensorboard {
namespace {

namespace fs = std::filesystem;

// Between them stands a time in seconds. Other writers end with the host's name.
constexpr std::string_view name_start = "events.out.tfevents.";
constexpr std::string_view name_end = ".reel";

// By the time in their names.
std::map<std::int64_t, fs::path> event_files(const fs::path& folder) {
  std::map<std::int64_t, fs::path> files;
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, no_folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(name_start)) continue;
    std::int64_t seconds = 0;
    const auto [rest, error] =
        std::from_chars(name.data() + name_start.size(), name.data() + name.size(), seconds);
    if (error == std::errc() && rest == name_end) files[seconds] = entry.path();
  }
  return files;
}

bool is_within(const Record& record, const EventLog::Extent& extent) {
  if (record.kind == Record::Kind::histogram) {
    return extent.histograms && record.step <= *extent.histograms;
  }
  if (record.kind != Record::Kind::scalar) return true;
  const auto found = extent.scalars.find(record.tag);
  return found != extent.scalars.end() && record.step <= found->second;
}

std::int64_t step_after(const EventLog::Extent& extent) {
  std::int64_t last = extent.histograms.value_or(-1);
  for (const auto& [tag, step] : extent.scalars) last = std::max(last, step);
  return last + 1;
}

}  // namespace

void EventLog::set_graph(std::string_view graph_def) {
  if (!has_graph_ && graph_.empty()) graph_ = graph_record(graph_def);
}

void EventLog::flush() {
  if (graph_.empty() && values_.empty()) return;
  if (file_.empty()) start_file();
  if (!owns_folder_ && !values_.empty()) {
    for (const auto& [seconds, file] : event_files(folder_)) {
      if (file != file_) remove_log(file);
    }
    owns_folder_ = true;
  }
  append_to_log(file_, graph_ + values_);
  has_graph_ = has_graph_ || !graph_.empty();
  graph_.clear();
  values_.clear();
}

// TensorBoard reads files in the order of their names, so the new one's must come last.
void EventLog::start_file() {
  make_folder(folder_);
  const auto earlier = event_files(folder_);
  std::int64_t seconds = std::time(nullptr);
  if (!earlier.empty()) seconds = std::max(seconds, earlier.rbegin()->first + 1);
  const fs::path file = folder_ / fmt::format("{}{}{}", name_start, seconds, name_end);
  append_to_log(file, version_record() + start_record(first_step_));
  file_ = file;
}

// The start record would hide the surplus from TensorBoard, but not from other readers, nor at
// steps that the resumed run never reaches. So it goes from the files too.
EventLog::LastSteps EventLog::rewind(const Extent& kept) {
  first_step_ = step_after(kept);
  has_graph_ = false;
  LastSteps found;
  for (const auto& [seconds, file] : event_files(folder_)) {
    const std::string before = read_log(file);
    std::string after;
    for (const Record& record : parse_records(before)) {
      if (!is_within(record, kept)) continue;
      if (record.kind == Record::Kind::graph && std::exchange(has_graph_, true)) continue;
      if (record.kind == Record::Kind::scalar) found[record.tag] = record.step;
      after += record.bytes;
    }
    if (after.size() < before.size()) write_file(file, after);
  }
  if (has_graph_) graph_.clear();
  values_.clear();
  file_.clear();
  owns_folder_ = true;
  return found;
}

}  // namespace reel::tensorboard
