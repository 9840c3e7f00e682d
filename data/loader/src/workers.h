#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "reel/data/dataset.h"

namespace reel {

/// Threads that fill a queue of batches, first to last, each taking a part of a batch at a time.
/// The one thread that owns the queue takes parts too rather than wait.
class Workers {
 public:
  /// Without a count: the context's threads, which sleep while batches are cheap.
  Workers(const Dataset& data, std::optional<int> count);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// The arguments are those of Dataset::read, but `buffer` may have rows to spare.
  void submit(const Batch& buffer, std::vector<std::int64_t> rows,
              std::vector<RandomStream> streams);
  /// Completes the oldest batch and forgets it. Throws the error of its first bad part.
  void finish_oldest();
  /// Forgets all batches, once the parts that are under way have ended.
  void cancel() noexcept;

 private:
  struct Job {
    Batch buffer;
    std::vector<std::int64_t> rows;
    std::vector<RandomStream> streams;
    std::int64_t part_rows = 0;
    bool shared = false;  // with the workers

    std::int64_t claimed = 0;  // rows
    int running = 0;           // parts
    double seconds = 0;
    std::exception_ptr error;
    std::int64_t error_at = 0;

    bool has_parts() const { return claimed < std::ssize(rows); }
  };

  void work();
  Job* next_shared_job();
  void make_part(Job& job, std::unique_lock<std::mutex>& lock);

  const Dataset& data_;
  int count_;
  bool may_sleep_;
  double batch_seconds_ = 1;  // what the last one took; until then, assume that it is slow

  std::mutex mutex_;  // guards jobs_ and stopping_
  std::condition_variable part_waits_, part_ended_;
  std::deque<Job> jobs_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace reel
