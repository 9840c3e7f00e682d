#include "workers.h"

#include <algorithm>
#include <chrono>

#include "reel/core/context.h"
#include "reel/core/integers.h"
#include "reel/data/batches.h"

namespace reel {
namespace {

// Less work than this is not worth a wake-up, and the trip of its result from core to core.
constexpr double least_part_seconds = 100e-6;

}  // namespace

Workers::Workers(const Dataset& data, std::optional<int> count)
    : data_(data), count_(count.value_or(Context::current().threads())), may_sleep_(!count) {}

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  part_waits_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::submit(const Batch& buffer, std::vector<std::int64_t> rows,
                     std::vector<RandomStream> streams) {
  const double worthwhile = batch_seconds_ / least_part_seconds;
  const int parts = static_cast<int>(std::clamp<double>(worthwhile, 1, count_ + 1));
  const bool shared = worthwhile >= 1 || !may_sleep_;
  const std::int64_t part_rows = ceil_div(std::ssize(rows), parts);
  while (std::ssize(threads_) < count_) threads_.emplace_back([this] { work(); });
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back({buffer, std::move(rows), std::move(streams), part_rows, shared});
  }
  for (int part = 0; shared && part < parts; ++part) part_waits_.notify_one();
}

void Workers::finish_oldest() {
  std::unique_lock lock(mutex_);
  Job& job = jobs_.front();
  while (job.has_parts()) make_part(job, lock);
  part_ended_.wait(lock, [&] { return job.running == 0; });
  batch_seconds_ = job.seconds;
  const std::exception_ptr error = job.error;
  jobs_.pop_front();
  if (error) std::rethrow_exception(error);
}

void Workers::cancel() noexcept {
  std::unique_lock lock(mutex_);
  for (Job& job : jobs_) job.claimed = std::ssize(job.rows);
  part_ended_.wait(lock, [&] {
    return std::ranges::all_of(jobs_, [](const Job& job) { return job.running == 0; });
  });
  jobs_.clear();
}

void Workers::work() {
  const Context context({.threads = 1});
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (Job* job = next_shared_job()) {
      make_part(*job, lock);
    } else {
      part_waits_.wait(lock);
    }
  }
}

Workers::Job* Workers::next_shared_job() {
  const auto found =
      std::ranges::find_if(jobs_, [](const Job& job) { return job.shared && job.has_parts(); });
  return found == jobs_.end() ? nullptr : &*found;
}

void Workers::make_part(Job& job, std::unique_lock<std::mutex>& lock) {
  const std::int64_t begin = job.claimed;
  const std::int64_t count = std::min(job.part_rows, std::ssize(job.rows) - begin);
  job.claimed += count;
  ++job.running;
  lock.unlock();

  const auto start = std::chrono::steady_clock::now();
  std::exception_ptr error;
  try {
    const std::span streams(job.streams);
    data_.read(job.buffer.slice(begin, begin + count), std::span(job.rows).subspan(begin, count),
               streams.empty() ? streams : streams.subspan(begin, count));
  } catch (...) {
    error = std::current_exception();
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;

  lock.lock();
  job.seconds += taken.count();
  // Parts are claimed in order, so the same error wins whichever thread was faster.
  if (error && (!job.error || begin < job.error_at)) {
    job.error = std::move(error);
    job.error_at = begin;
    job.claimed = std::ssize(job.rows);
  }
  if (--job.running == 0) part_ended_.notify_one();
}

}  // namespace reel
