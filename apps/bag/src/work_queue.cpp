#include "work_queue.h"

#include <chrono>
#include <span>
#include <thread>
#include <utility>

#include "reel/distributed/mpi.h"

namespace reel::bagging {
namespace {

using namespace std::chrono_literals;

// A request holds the number of its worker, which the answer's tag repeats.
constexpr int request_tag = 0;
constexpr int report_tag = 1;
constexpr int first_answer_tag = 2;
constexpr std::int64_t no_member = -1;

constexpr auto time_between_polls = 1ms;
constexpr auto longest_wait_for_reports = 100ms;

}  // namespace

void Failure::guard(const std::function<void()>& work) noexcept {
  try {
    work();
  } catch (...) {
    if (!happened_.exchange(true)) first_ = std::current_exception();
  }
}

void Failure::rethrow() const {
  if (first_) std::rethrow_exception(first_);
}

// A member makes two reports, and all workers may finish at once. The rest absorbs a slow write.
LocalQueue::LocalQueue(std::vector<std::int64_t> members, std::int64_t workers)
    : members_(std::move(members)), most_reports_(2 * workers + 16) {}

std::optional<std::int64_t> LocalQueue::next(int /*worker*/) {
  const std::size_t place = dealt_++;
  return place < members_.size() ? std::optional(members_[place]) : std::nullopt;
}

void LocalQueue::hand_in(std::string report) {
  std::unique_lock lock(mutex_);
  room_made_.wait(lock, [&] { return is_closed_ || reports_.size() < most_reports_; });
  reports_.push_back(std::move(report));
  changed_.notify_one();
}

void LocalQueue::serve(const Ranks& ranks, const std::function<bool()>& must_stop) {
  int at_work = ranks.size() - 1;
  const auto answer_requests = [&] {
    while (const auto request = mpi::try_receive(ranks, request_tag)) {
      const int worker = std::stoi(request->bytes);
      const std::int64_t member = next(worker).value_or(no_member);
      mpi::send(ranks, std::as_bytes(std::span(&member, 1)), request->from,
                first_answer_tag + worker)
          .wait();
    }
  };
  mpi::wait_until([&] {
    answer_requests();
    while (auto report = mpi::try_receive(ranks, report_tag)) {
      if (report->bytes.empty()) {
        --at_work;
      } else {
        hand_in(std::move(report->bytes));
      }
      answer_requests();
    }
    if (at_work == 0 || must_stop()) return true;
    std::this_thread::sleep_for(time_between_polls);  // a worker has better use for the core
    return false;
  });
}

std::optional<std::deque<std::string>> LocalQueue::take_reports() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, longest_wait_for_reports,
                    [&] { return is_closed_ || !reports_.empty(); });
  if (is_closed_ && reports_.empty()) return std::nullopt;
  room_made_.notify_all();
  return std::exchange(reports_, {});
}

void LocalQueue::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  room_made_.notify_all();
  changed_.notify_one();
}

void RemoteQueue::ask(int worker) {
  const std::string request = std::to_string(worker);
  mpi::send(ranks_, std::as_bytes(std::span(request)), 0, request_tag).wait();
}

std::optional<std::int64_t> RemoteQueue::next(int worker) {
  std::int64_t member = no_member;
  mpi::receive(ranks_, std::as_writable_bytes(std::span(&member, 1)), 0, first_answer_tag + worker)
      .wait();
  return member == no_member ? std::nullopt : std::optional(member);
}

void RemoteQueue::hand_in(std::string report) {
  mpi::send(ranks_, std::as_bytes(std::span(report)), 0, report_tag).wait();
}

}  // namespace reel::bagging
