#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <vector>

#include "reel/core/context.h"

#include "member.h"
#include "work_queue.h"
#include "workers.h"

namespace reel::bagging {

/// The workers of one process.
class WorkerPool {
 public:
  /// Sizes it by the context's threads and memory. An OutOfMemory if not even one member fits.
  WorkerPool(const Members& members, Failure& failure);

  Capacity capacity() const { return capacity_; }

  /// Works until the queue has no more members, or something has failed. Worker n begins with
  /// member `first[n]`. Members that are `saved` have only their predictions left to make.
  void work(WorkQueue& queue, const std::vector<std::int64_t>& first,
            const std::map<std::int64_t, Report>& saved = {});

  /// Any thread may ask. An interruption becomes the failure.
  bool must_stop() const;
  /// Of the members that are in training.
  std::int64_t steps() const;

 private:
  struct alignas(64) StepCount {  // a cache line of its own
    std::atomic<std::int64_t> count = 0;
  };

  void answer_for_saved(WorkQueue& queue, const Report& saved) const;
  std::optional<std::int64_t> train(WorkQueue& queue, std::int64_t member, int worker,
                                    Cores::CoreLease& lease);

  const Members& members_;
  Failure& failure_;
  ContextOptions whole_ = Context::current().options();
  std::int64_t room_ = 0;  // of the memory limit, for all workers
  ContextOptions worker_options_;
  Capacity capacity_;
  std::vector<StepCount> steps_;
};

}  // namespace reel::bagging
