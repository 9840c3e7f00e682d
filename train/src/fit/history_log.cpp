#include "fit/history_log.h"

#include "reel/io/log_file.h"

namespace reel {
namespace {

constexpr std::size_t most_recent_bytes = 1 << 14;
constexpr const char* log_bytes_key = "history_log_bytes";

}  // namespace

HistoryLog::HistoryLog(const std::filesystem::path& checkpoint, Observer* observer)
    : file_(checkpoint.string() + ".history"), observer_(observer) {}

Checkpoint HistoryLog::with_recent(Checkpoint checkpoint) {
  if (observer_ == nullptr) return with_all(std::move(checkpoint));
  std::string recent = observer_->recent_history();
  if (recent.size() > most_recent_bytes) {
    // A killed run may have added what its last checkpoint knew nothing of.
    if (std::filesystem::exists(file_)) std::filesystem::resize_file(file_, bytes_);
    append_to_log(file_, recent + '\n');
    bytes_ += std::ssize(recent) + 1;
    observer_->archive_history();
    recent = observer_->recent_history();
  }
  checkpoint.put("history", recent);
  if (bytes_ > 0) checkpoint.put(log_bytes_key, bytes_);
  return checkpoint;
}

Checkpoint HistoryLog::with_all(Checkpoint checkpoint) const {
  checkpoint.put("history", observer_ == nullptr ? Observer().history() : observer_->history());
  return checkpoint;
}

void HistoryLog::remove() const { remove_log(file_); }

bool HistoryLog::restore(const Checkpoint& checkpoint) {
  if (observer_ == nullptr) return true;
  const std::int64_t wanted =
      checkpoint.all_texts().contains(log_bytes_key) ? checkpoint.count(log_bytes_key) : 0;
  const std::string log = wanted > 0 && std::filesystem::exists(file_) ? read_log(file_) : "";
  bytes_ = std::ssize(log) >= wanted ? wanted : 0;
  const std::string_view older = std::string_view(log).substr(0, bytes_);
  observer_->restore(older, checkpoint.text("history"));
  return bytes_ == wanted;
}

}  // namespace reel
