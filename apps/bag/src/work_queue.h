// Where workers get members to train, and hand in their reports.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "reel/distributed/ranks.h"

namespace reel::bagging {

/// The first error of any of a process's threads, which stops the others.
class Failure {
 public:
  /// Runs `work`, and keeps what it throws.
  void guard(const std::function<void()>& work) noexcept;
  bool happened() const { return happened_.load(std::memory_order_relaxed); }
  /// Call it when the threads have ended.
  void rethrow() const;

 private:
  std::atomic<bool> happened_ = false;
  std::exception_ptr first_;
};

class WorkQueue {
 public:
  virtual ~WorkQueue() = default;

  /// A worker asks for its next member before it reports the last, and has the answer by the time
  /// that it needs it. Each call of ask is followed by one of next.
  virtual void ask(int worker) = 0;
  /// Nothing once all members are dealt.
  virtual std::optional<std::int64_t> next(int worker) = 0;
  virtual void hand_in(std::string report) = 0;
};

/// Rank 0's queue, which its own workers use directly.
class LocalQueue final : public WorkQueue {
 public:
  /// `members` are those that the first round has left, and `workers` are those of all ranks.
  LocalQueue(std::vector<std::int64_t> members, std::int64_t workers);

  void ask(int /*worker*/) override {}
  std::optional<std::int64_t> next(int worker) override;
  /// Waits while too many reports are untaken, so an interrupted run has only a few left to save.
  void hand_in(std::string report) override;

  /// Answers the other ranks until all have left, or this one fails. It takes a thread that does
  /// nothing else and mostly sleeps, so they never wait for this rank's training.
  void serve(const Ranks& ranks, const std::function<bool()>& must_stop);

  /// The reports that have come, in order, after a short wait if there are none. Nothing once they
  /// have all been taken and the queue is closed.
  std::optional<std::deque<std::string>> take_reports();
  void close();

 private:
  std::vector<std::int64_t> members_;
  std::atomic<std::size_t> dealt_ = 0;
  std::size_t most_reports_;

  std::mutex mutex_;  // for the rest
  std::condition_variable changed_, room_made_;
  std::deque<std::string> reports_;
  bool is_closed_ = false;
};

/// Another rank's line to it.
class RemoteQueue final : public WorkQueue {
 public:
  explicit RemoteQueue(Ranks ranks) : ranks_(std::move(ranks)) {}

  void ask(int worker) override;
  std::optional<std::int64_t> next(int worker) override;
  void hand_in(std::string report) override;
  /// Tells rank 0 that all of this rank's reports are in.
  void leave() { hand_in({}); }

 private:
  Ranks ranks_;
};

}  // namespace reel::bagging
