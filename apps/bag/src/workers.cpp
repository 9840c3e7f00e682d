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
  const std::span rest = deal(members, ranks, &Capacity::lanes, hands);
  if (rest.empty()) return hands;

  const std::size_t remainder = rest.size() % (members.size() - rest.size());
  std::size_t extra_lanes = 0;
  for (const Capacity& rank : ranks) extra_lanes += rank.extra_lanes;
  // Unless they take it all, the last round remains.
  if (remainder <= extra_lanes) deal(rest.first(remainder), ranks, &Capacity::extra_lanes, hands);
  return hands;
}

Cores::Cores(int count, int lanes) : count_(count), lanes_(lanes) {
  std::iota(lanes_.begin(), lanes_.end(), 0);
}

Cores::Seat::Seat(Cores& cores, int lane) : cores_(cores), lane_(lane) {
  std::unique_lock lock(cores_.mutex_);
  take_turn(lock);
}

Cores::Seat::~Seat() {
  const std::scoped_lock lock(cores_.mutex_);
  std::erase(cores_.lanes_, lane_);
  ++cores_.turns_ended_;
  cores_.turn_ended_.notify_all();
}

int Cores::Seat::threads() {
  if (turn_.seconds() < seconds_a_turn) return threads_;
  std::unique_lock lock(cores_.mutex_);
  ++cores_.turns_ended_;
  cores_.turn_ended_.notify_all();
  take_turn(lock);
  return threads_;
}

// Turns begin in the order of asking, and as many run together as there are cores.
void Cores::Seat::take_turn(std::unique_lock<std::mutex>& lock) {
  const std::int64_t ticket = cores_.turns_asked_++;
  cores_.turn_ended_.wait(lock, [&] { return ticket < cores_.turns_ended_ + cores_.count_; });
  const auto lanes = static_cast<int>(cores_.lanes_.size());
  const auto place = std::ranges::find(cores_.lanes_, lane_) - cores_.lanes_.begin();
  threads_ = std::max(1, cores_.count_ / lanes + (place < cores_.count_ % lanes ? 1 : 0));
  turn_.restart();
}

void run_lanes(BaggingBackend backend, int lanes, bool wide, const std::function<void(int)>& work) {
  if (lanes <= 1) {
    if (lanes == 1) work(0);
    return;
  }
  if (backend == BaggingBackend::threads) {
    std::vector<std::jthread> threads;
    threads.reserve(lanes);
    for (int lane = 0; lane < lanes; ++lane) threads.emplace_back(std::cref(work), lane);
    return;
  }
  const std::vector<int> cores = allowed_cores();
#pragma omp parallel for schedule(static, 1) num_threads(lanes)
  for (int lane = 0; lane < lanes; ++lane) {
    run_on(cores);
    // Within a parallel region, a kernel gets one thread.
    if (wide) {
      std::jthread(std::cref(work), lane).join();
    } else {
      work(lane);
    }
  }
}

}  // namespace reel::bagging
