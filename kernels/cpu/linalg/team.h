// Sharing a batch among threads: a matrix to each if there are enough, else strips of one matrix.
// Either way gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/launch.h"

#include "cpu/gemm/blocked.h"
#include "cpu/linalg/batch.h"
#include "cpu/linalg/triangle.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"

namespace reel::kernels::cpu {

/// The threads that work on one matrix [n, columns], and their scratch memory.
template <class T>
class Team {
 public:
  Team(const Cpu& cpu, const Tensor& batch)
      : workspace_(cpu.workspace),
        shares_batch_(matrices_in(batch) >= cpu.threads),
        threads_(cpu.threads) {
    const std::int64_t n = batch.size(-2);
    const std::int64_t strips = ceil_div(batch.size(-1), Strip<T>::width_unit);
    const std::int64_t width = std::min(strips * Strip<T>::width_unit, Strip<T>::most_width);
    const std::int64_t workers =
        shares_batch_ ? threads_ : workers_for(threads_, std::max<std::int64_t>(strips, 1));
    strips_ = scratch_.add<T>(n * width, workers);
    products_ = scratch_.add<T>(BlockedGemm<T>::scratch_elements(n, n, n), workers);
    vectors_ = scratch_.add<T>(2 * n, workers);
    indices_ = scratch_.add<std::int64_t>(n, workers);
  }

  std::int64_t workspace_bytes() const { return scratch_.bytes(); }

  /// Calls `body(index, team)` for each matrix of `batch`, as cpu::for_each_matrix() does.
  template <class Body>
  void for_each_matrix(std::string_view op, const Tensor& batch, const Body& body) const {
    const auto with_team = [&](std::int64_t index, int worker) {
      Team team = *this;
      team.first_worker_ = worker;
      if (shares_batch_) team.threads_ = 1;
      body(index, team);
    };
    cpu::for_each_matrix(op, shares_batch_ ? threads_ : 1, batch, with_team);
  }

  /// Covers `count` items, of `cost` multiply-adds each, with calls of `body(first, items, strip)`.
  template <class Body>
  void for_each_strip(std::int64_t count, std::int64_t cost, const Body& body) const {
    constexpr std::int64_t least_shared_work = 1 << 18;
    if (count == 0) return;
    const int threads = cost < least_shared_work / count ? 1 : threads_;
    const std::int64_t most = std::min(ceil_div(count, threads), Strip<T>::most_width);
    const std::int64_t step = even_block(count, most, Strip<T>::width_unit);
    parallel_for(threads, ceil_div(count, step), [&](std::int64_t task, int worker) {
      const std::int64_t items = std::min(step, count - task * step);
      body(task * step, items,
           Strip<T>{.data = strips_.in(workspace_, first_worker_ + worker),
                    .width = round_up(items, Strip<T>::width_unit),
                    .scratch = products_.in(workspace_, first_worker_ + worker)});
    });
  }

  /// [2, n]
  T* vectors() const { return vectors_.in(workspace_, first_worker_); }
  /// [n]
  std::int64_t* indices() const { return indices_.in(workspace_, first_worker_); }

 private:
  std::byte* workspace_;
  bool shares_batch_;
  int threads_;
  int first_worker_ = 0;
  Scratch scratch_;
  Scratch::Array<T> strips_, products_, vectors_;
  Scratch::Array<std::int64_t> indices_;
};

inline std::int64_t team_bytes(const Cpu& cpu, const Tensor& batch) {
  return visit_floating(batch.dtype(),
                        [&]<class T>(T) { return Team<T>(cpu, batch).workspace_bytes(); });
}

}  // namespace reel::kernels::cpu
