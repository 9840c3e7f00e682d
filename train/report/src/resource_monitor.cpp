#include "reel/report/resource_monitor.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <exception>
#include <fstream>
#include <mutex>
#include <thread>
#include <utility>

#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/core/stopwatch.h"
#include "reel/io/atomic_file.h"
#include "reel/io/log_file.h"
#include "reel/io/message.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using Sample = ResourceMonitor::Sample;

constexpr std::string_view header = "seconds,cpu_percent,resident_bytes,own_bytes\n";

// The system books other threads' CPU time by ticks, so over less than this it is mostly noise.
constexpr double shortest_mean = 0.008;

// A minute makes some 440 rows, an hour 1,000 and a day 9,000.
std::chrono::duration<double> pause_at(double seconds) {
  return std::chrono::duration<double>(std::clamp(seconds / 100, 0.02, 10.0));
}

double process_cpu_seconds() {
  std::timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

void read_memory(Sample& sample) {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::int64_t from_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> from_files;  // in pages
  sample.resident_bytes = resident * ::sysconf(_SC_PAGESIZE);
  sample.own_bytes = (resident - from_files) * ::sysconf(_SC_PAGESIZE);
}

std::string row_of(const Sample& sample) {
  return fmt::format("{:.4f},{:.1f},{},{}\n", sample.seconds, sample.cpu_percent,
                     sample.resident_bytes, sample.own_bytes);
}

template <class Number>
bool take_cell(std::string_view& text, Number& number, char separator) {
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(rest - text.data());
  if (error != std::errc() || !text.starts_with(separator)) return false;
  text.remove_prefix(1);
  return true;
}

// Leaves the file ready for more rows: a kill may have cut its last one short.
std::vector<Sample> take_over(const fs::path& file) {
  const std::string found = read_log(file);
  std::string whole = found.substr(0, found.rfind('\n') + 1);
  std::erase(whole, '\r');
  if (whole.empty()) whole = header;
  if (!whole.starts_with(header)) {
    fail("cannot continue {}: line 1 is not {}", file.string(),
         header.substr(0, header.size() - 1));
  }
  std::vector<Sample> samples;
  for (auto text = std::string_view(whole).substr(header.size()); !text.empty();) {
    Sample& sample = samples.emplace_back();
    if (!take_cell(text, sample.seconds, ',') || !take_cell(text, sample.cpu_percent, ',') ||
        !take_cell(text, sample.resident_bytes, ',') || !take_cell(text, sample.own_bytes, '\n')) {
      fail("cannot continue {}: line {} is not four numbers", file.string(), samples.size() + 1);
    }
  }
  if (whole != found) write_file(file, whole);
  return samples;
}

}  // namespace

class ResourceMonitor::Sampler {
 public:
  Sampler(fs::path file, std::vector<Sample> earlier)
      : file_(std::move(file)),
        samples_(std::move(earlier)),
        start_(samples_.empty() ? 0 : samples_.back().seconds),
        thread_([this] { run(); }) {}

  ~Sampler() { join(); }
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  void stop() {
    join();
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  std::vector<Sample> samples() const {
    const std::scoped_lock lock(mutex_);
    return samples_;
  }
  double start() const { return start_; }

 private:
  void join() {
    if (!thread_.joinable()) return;
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

  void run() {
    std::unique_lock lock(mutex_);
    for (bool last = false; !last;) {
      last = wake_.wait_for(lock, pause_at(start_ + seconds_), [this] { return stopping_; });
      if (seconds_ == 0 || clock_.seconds() - seconds_ >= shortest_mean) take_sample();
    }
  }

  void take_sample() {
    const double seconds_before = std::exchange(seconds_, clock_.seconds());
    const double cpu_before = std::exchange(cpu_seconds_, process_cpu_seconds());
    Sample sample{.seconds = start_ + seconds_,
                  .cpu_percent = 100 * (cpu_seconds_ - cpu_before) / (seconds_ - seconds_before)};
    read_memory(sample);
    samples_.push_back(sample);
    try {
      if (!file_.empty()) append_to_log(file_, row_of(sample));
    } catch (const Error&) {
      error_ = std::current_exception();
    }
  }

  fs::path file_;
  std::vector<Sample> samples_;
  double start_;  // where the earlier samples' clock ended
  Stopwatch clock_;
  double seconds_ = 0, cpu_seconds_ = process_cpu_seconds();  // at the last sample
  std::exception_ptr error_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;  // last, since it starts at once
};

ResourceMonitor::ResourceMonitor(const fs::path& csv_file, ResourceMonitorOptions options) {
  std::vector<Sample> earlier;
  if (std::error_code ignored; options.resume && fs::exists(csv_file, ignored)) {
    earlier = take_over(csv_file);
  } else if (!csv_file.empty()) {
    remove_log(csv_file);
    append_to_log(csv_file, header);
  }
  sampler_ = std::make_unique<Sampler>(csv_file, std::move(earlier));
}

ResourceMonitor::~ResourceMonitor() = default;

void ResourceMonitor::stop() { sampler_->stop(); }

std::vector<Sample> ResourceMonitor::samples() const { return sampler_->samples(); }

std::vector<Sample> ResourceMonitor::samples_since_start() const {
  std::vector<Sample> recent = samples();
  std::erase_if(recent, [&](const Sample& sample) { return sample.seconds <= sampler_->start(); });
  for (Sample& sample : recent) sample.seconds -= sampler_->start();
  return recent;
}

RankResources::RankResources(const ResourceMonitor& monitor, const Ranks& ranks) {
  nlohmann::json own = nlohmann::json::array();
  for (const auto& [seconds, cpu, resident, bytes] : monitor.samples_since_start())
    own.push_back({seconds, cpu, resident, bytes});
  for (const std::string& message : ranks.gather(to_message(own))) {
    std::vector<Sample>& theirs = samples_.emplace_back();
    for (const auto& row : from_message(message))
      theirs.push_back({row[0], row[1], row[2], row[3]});
  }
}

void RankResources::save_csv(const fs::path& file) const {
  std::string text = fmt::format("rank,{}", header);
  for (std::size_t rank = 0; rank < samples_.size(); ++rank) {
    for (const Sample& sample : samples_[rank]) text += fmt::format("{},{}", rank, row_of(sample));
  }
  write_file(file, text);
}

}  // namespace reel
