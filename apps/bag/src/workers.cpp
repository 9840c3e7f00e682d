#include "workers.h"

#include <algorithm>
#include <numeric>
#include <thread>

#include "reel/core/cores.h"

namespace reel::bagging {
namespace {

// Long beside a switch of threads and refilling a cache, and short beside a member.
constexpr double seconds_a_turn = 0.025;

using Hands = std::vector<std::vector<std::int64_t>>;

// Goes round the ranks, giving one to each that has room, and returns the members that are left.
std::span<const std::int64_t> deal(std::span<const std::int64_t> members,
                                   std::span<const Capacity> ranks, int Capacity::* room,
                                   Hands& hands) {
  const int rounds = std::ranges::max(ranks, {}, room).*room;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t rank = 0; rank < ranks.size() && !members.empty(); ++rank) {
      if (round >= ranks[rank].*room) continue;
      hands[rank].push_back(members.front());
      members = members.subspan(1);
    }
  }
  return members;
}

}  // namespace

Hands first_round(std::span<const std::int64_t> members, std::span<const Capacity> ranks) {
  Hands hands(ranks.size());
  const std::span rest = deal(members, ranks, &Capacity::workers, hands);
  if (rest.empty()) return hands;

  const std::size_t remainder = rest.size() % (members.size() - rest.size());
  std::size_t extra_workers = 0;
  for (const Capacity& rank : ranks) extra_workers += rank.extra_workers;
  // Unless they take it all, the last round remains.
  if (remainder <= extra_workers)
    deal(rest.first(remainder), ranks, &Capacity::extra_workers, hands);
  return hands;
}

Cores::Cores(int count, int workers) : count_(count), workers_(workers) {
  std::iota(workers_.begin(), workers_.end(), 0);
}

Cores::CoreLease::CoreLease(Cores& cores, int worker) : cores_(cores), worker_(worker) {
  std::unique_lock lock(cores_.mutex_);
  take_turn(lock);
}

Cores::CoreLease::~CoreLease() {
  const std::scoped_lock lock(cores_.mutex_);
  std::erase(cores_.workers_, worker_);
  ++cores_.turns_ended_;
  cores_.turn_ended_.notify_all();
}

int Cores::CoreLease::threads() {
  if (turn_.seconds() < seconds_a_turn) return threads_;
  std::unique_lock lock(cores_.mutex_);
  ++cores_.turns_ended_;
  cores_.turn_ended_.notify_all();
  take_turn(lock);
  return threads_;
}

// Turns begin in the order of asking, and as many run together as there are cores.
void Cores::CoreLease::take_turn(std::unique_lock<std::mutex>& lock) {
  const std::int64_t ticket = cores_.turns_asked_++;
  cores_.turn_ended_.wait(lock, [&] { return ticket < cores_.turns_ended_ + cores_.count_; });
  const auto workers = static_cast<int>(cores_.workers_.size());
  const auto place = std::ranges::find(cores_.workers_, worker_) - cores_.workers_.begin();
  threads_ = std::max(1, cores_.count_ / workers + (place < cores_.count_ % workers ? 1 : 0));
  turn_.restart();
}

void run_workers(BaggingBackend backend, int workers, bool wide,
                 const std::function<void(int)>& work) {
  if (workers == 1) return work(0);
  if (backend == BaggingBackend::threads) {
    std::vector<std::jthread> threads;
    threads.reserve(workers);
    for (int worker = 0; worker < workers; ++worker) threads.emplace_back(std::cref(work), worker);
    return;
  }
  const std::vector<int> cores = allowed_cores();
#pragma omp parallel for schedule(static, 1) num_threads(workers)
  for (int worker = 0; worker < workers; ++worker) {
    run_on(cores);
    // Within a parallel region, a kernel gets one thread.
    if (wide) {
      std::jthread(std::cref(work), worker).join();
    } else {
      work(worker);
    }
  }
}

}  // namespace reel::bagging
