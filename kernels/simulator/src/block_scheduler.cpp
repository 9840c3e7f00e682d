#include "block_scheduler.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "diagnosis.h"
#include "fiber.h"

namespace reel::sim {

Position position;

namespace {

std::int64_t volume(dim3 size) { return std::int64_t{size.x} * size.y * size.z; }

uint3 index_in(dim3 size, std::int64_t i) {
  return {unsigned(i % size.x), unsigned(i / size.x % size.y), unsigned(i / size.x / size.y)};
}

bool has_lane(unsigned mask, int lane) { return (mask >> lane & 1) != 0; }

}  // namespace

BlockScheduler::BlockScheduler(AccessChecker& checker) : checker_(checker) {}

BlockScheduler::~BlockScheduler() = default;

void BlockScheduler::run(const Grid& grid, std::span<const Range> shared_memory, Order order) {
  grid_ = &grid;
  order_ = order;
  position.grid_size = grid.blocks;
  position.block_size = grid.threads;
  prepare_threads(grid.threads);
  checker_.begin_grid(grid.closure);

  const std::int64_t blocks = volume(grid.blocks);
  bool synchronized = true;
  for (std::int64_t i = 0; i < blocks; ++i) {
    // A block that met no barrier had no use for shared memory, and most blocks meet none.
    for (const Range variable : shared_memory) {
      if (synchronized) std::fill(variable.begin, variable.end(), unset_byte);
    }
    position.block = index_in(grid.blocks, in_order(i, blocks));
    synchronized = run_block();
  }
  checker_.end_grid();
}

void BlockScheduler::prepare_threads(dim3 size) {
  const auto run_kernels = [this] {
    while (true) {
      grid_->call(grid_->closure.begin);
      if (!hand_fiber_to_next_lane()) suspend(State::done);
    }
  };
  for (int number = std::ssize(threads_); number < volume(size); ++number) {
    threads_.push_back({std::make_unique<Fiber>(run_kernels, number), number});
  }
  block_ = std::span(threads_).first(volume(size));
  for (Thread& thread : block_) thread.index = index_in(size, thread.number);
}

/// Returns whether the block met a barrier.
bool BlockScheduler::run_block() {
  checker_.begin_block();
  for (Thread& thread : block_) thread.state = State::unstarted;
  const std::int64_t warps = (std::ssize(block_) + warp_size - 1) / warp_size;
  for (bool synchronized = false;; synchronized = true) {
    for (std::int64_t i = 0; i < warps; ++i) {
      const std::span<Thread> rest = block_.subspan(in_order(i, warps) * warp_size);
      run_warp(rest.first(std::min<std::size_t>(warp_size, rest.size())));
    }
    if (!complete_barrier()) return synchronized;
  }
}

void BlockScheduler::run_warp(std::span<Thread> warp) {
  do {
    for (std::int64_t i = 0; i < std::ssize(warp); ++i) {
      Thread& thread = warp[in_order(i, std::ssize(warp))];
      if (thread.state != State::unstarted && thread.state != State::ready) continue;
      make_current(thread);
      thread.fiber->resume();
    }
  } while (complete_exchanges(warp));
}

void BlockScheduler::make_current(Thread& thread) {
  current_ = &thread;
  position.thread = thread.index;
  position.lane = thread.number % warp_size;
  checker_.switch_to(thread.number, thread.fiber->stack());
}

/// A finished thread lets the next one start on its stack. This spares most kernels most switches.
bool BlockScheduler::hand_fiber_to_next_lane() {
  const int step = order_ == Order::reversed ? -1 : 1;
  const int lane = position.lane + step;
  const int number = current_->number + step;
  if (lane < 0 || lane >= warp_size || number >= std::ssize(block_)) return false;
  Thread& next = block_[number];
  if (next.state != State::unstarted) return false;
  current_->state = State::done;
  std::swap(current_->fiber, next.fiber);
  make_current(next);
  return true;
}

std::uint64_t BlockScheduler::suspend(State state) {
  current_->state = state;
  current_->fiber->yield();
  return current_->received;
}

int BlockScheduler::block_barrier(bool vote, const char* file, int line) {
  current_->sent = vote;
  current_->file = file;
  current_->line = line;
  return suspend(State::at_barrier);
}

/// Stricter than a GPU, which lets threads that have returned miss a barrier.
bool BlockScheduler::complete_barrier() {
  const auto first = std::ranges::find(block_, State::at_barrier, &Thread::state);
  if (first == block_.end()) return false;
  std::uint64_t votes = 0;
  for (const Thread& thread : block_) {
    const bool same_barrier =
        thread.state == State::at_barrier && thread.line == first->line &&
        (thread.file == first->file || std::string_view(thread.file) == first->file);
    if (!same_barrier) {
      position.thread = thread.index;
      diagnose("the __syncthreads at {}:{} is not reached by the whole block", first->file,
               first->line);
    }
    votes += thread.sent;
  }
  for (Thread& thread : block_) {
    thread.received = votes;
    thread.state = State::ready;
  }
  checker_.order_block();
  return true;
}

std::uint64_t BlockScheduler::warp_exchange(WarpOperation operation, unsigned mask,
                                            std::uint64_t value, int source) {
  if (!has_lane(mask, position.lane)) diagnose("the calling lane is not in its mask {:#x}", mask);
  current_->operation = operation;
  current_->mask = mask;
  current_->sent = value;
  current_->source = source;
  return suspend(State::at_warp_exchange);
}

/// Returns whether any lane can go on.
bool BlockScheduler::complete_exchanges(std::span<Thread> warp) {
  const Thread* stuck = nullptr;
  bool progress = false;
  for (const Thread& thread : warp) {
    if (thread.state != State::at_warp_exchange) continue;
    if (complete_exchange(warp, thread)) {
      progress = true;
    } else {
      stuck = &thread;
    }
  }
  if (stuck && !progress) {
    position.thread = stuck->index;
    diagnose("the warp mask {:#x} names a lane that never arrives", stuck->mask);
  }
  return progress;
}

/// Completes the leader's exchange if every live lane of its mask waits at the same one.
bool BlockScheduler::complete_exchange(std::span<Thread> warp, const Thread& leader) {
  unsigned present = 0;
  unsigned ballot = 0;
  for (int lane = 0; lane < std::ssize(warp); ++lane) {
    const Thread& thread = warp[lane];
    if (!has_lane(leader.mask, lane) || thread.state == State::done) continue;
    if (thread.state != State::at_warp_exchange || thread.mask != leader.mask ||
        thread.operation != leader.operation) {
      return false;
    }
    present |= 1u << lane;
    if (thread.sent != 0) ballot |= 1u << lane;
  }

  constexpr std::uint64_t undefined = ~std::uint64_t{0};  // a NaN, read from an absent lane
  for (int lane = 0; lane < std::ssize(warp); ++lane) {
    if (!has_lane(present, lane)) continue;
    Thread& thread = warp[lane];
    if (leader.operation == WarpOperation::shuffle) {
      thread.received = has_lane(present, thread.source) ? warp[thread.source].sent : undefined;
    } else {
      thread.received = ballot;
    }
    thread.state = State::ready;
  }
  if (leader.operation == WarpOperation::barrier) checker_.order_warp(leader.number / warp_size);
  return true;
}

std::int64_t BlockScheduler::in_order(std::int64_t i, std::int64_t count) const {
  return order_ == Order::reversed ? count - 1 - i : i;
}

}  // namespace reel::sim
