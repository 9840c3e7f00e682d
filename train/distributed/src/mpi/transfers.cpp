#include <atomic>
#include <exception>
#include <utility>

#include "reel/core/fail.h"
#include "reel/distributed/mpi.h"

#include "mpi/group.h"
#include "mpi/job.h"

namespace reel::mpi {
namespace {

using namespace std::chrono_literals;

// `other` is a rank that the call names.
Channel* channel_of(const Ranks& ranks, int other = 0) {
  if (other < 0 || other >= ranks.size()) {
    fail("there is no rank {}: the ranks go from 0 to {}", other, ranks.size() - 1);
  }
  if (Job* job = Job::current(); job != nullptr && job->has_abandoned_transfers()) {
    job->attend(Clock::now());
  }
  const Group* group = Group::of(ranks);
  return group == nullptr ? nullptr : group->channel.get();
}

Channel& channel_to(const Ranks& ranks, int other) {
  Channel* channel = channel_of(ranks, other);
  if (channel == nullptr) fail("a process alone has no rank to exchange messages with");
  return *channel;
}

// A yield is the quickest way to a rank on the same core, but hands a busy process there a whole
// time slice at every exchange. So after one that took long, short sleeps take its place.
void make_way(Clock::time_point now, Clock::duration idle) {
  static std::atomic<Clock::time_point> yields_again;
  const bool may_yield = now >= yields_again.load();
  if (idle > (may_yield ? 300us : 50us)) {
    std::this_thread::sleep_for(idle < 100ms ? 50us : 500us);
  } else if (may_yield) {
    std::this_thread::yield();
    if (Clock::now() - now > 1ms) yields_again = now + 50ms;
  }
}

}  // namespace

Request::Request() = default;
Request::Request(std::unique_ptr<Transfer> transfer) : transfer_(std::move(transfer)) {}
Request::Request(Request&&) noexcept = default;

Request& Request::operator=(Request&& other) noexcept {
  Request taken(std::move(other));
  std::swap(transfer_, taken.transfer_);
  return *this;
}

Request::~Request() {
  if (test()) return;
  if (!Job::current()->has_abandoned_transfers()) transfer_->withdraw();
  if (std::uncaught_exceptions() == 0) {
    wait();
  } else if (!test()) {
    Job::current()->abandon_transfers();
  }
}

bool Request::test() {
  if (transfer_ && !Job::current()->has_abandoned_transfers() && transfer_->test()) {
    transfer_.reset();
  }
  return !transfer_;
}

void Request::wait() {
  wait_until([this] { return test(); });
}

// MPI has no way to sleep until data comes. A poll that takes long has moved some, and more will
// follow at once; only after a spell of quick ones is the core left to others.
void wait_until(const std::function<bool()>& done) {
  constexpr auto busy_poll = 20us;
  Job* job = Job::current();
  const Clock::time_point start = Clock::now();
  for (Clock::time_point moved = start;;) {
    const Clock::time_point before = Clock::now();
    if (done()) return;
    const Clock::time_point now = Clock::now();
    if (now - before > busy_poll) moved = now;
    if (job != nullptr) job->attend(start);
    make_way(now, now - moved);
  }
}

Request barrier(const Ranks& ranks) {
  Channel* channel = channel_of(ranks);
  return channel ? Request(channel->barrier()) : Request();
}

Request allreduce(const Ranks& ranks, Buffer values, Reduction reduction) {
  Channel* channel = channel_of(ranks);
  return channel ? Request(channel->allreduce(values, reduction)) : Request();
}

Request broadcast(const Ranks& ranks, std::span<std::byte> bytes, int from) {
  Channel* channel = channel_of(ranks, from);
  return channel ? Request(channel->broadcast(bytes, from)) : Request();
}

Request allgather(const Ranks& ranks, std::span<std::byte> all) {
  if (std::ssize(all) % ranks.size() != 0) {
    fail("allgather: {} bytes do not divide among {} ranks", all.size(), ranks.size());
  }
  Channel* channel = channel_of(ranks);
  return channel ? Request(channel->allgather(all)) : Request();
}

Request send(const Ranks& ranks, std::span<const std::byte> bytes, int to, int tag) {
  return Request(channel_to(ranks, to).send(bytes, to, tag));
}

Request receive(const Ranks& ranks, std::span<std::byte> bytes, int from, int tag) {
  return Request(channel_to(ranks, from).receive(bytes, from, tag));
}

std::optional<Message> try_receive(const Ranks& ranks, int tag) {
  Channel* channel = channel_of(ranks);
  const auto envelope = channel ? channel->probe(tag) : std::nullopt;
  if (!envelope) return {};
  Message message{envelope->from, std::string(envelope->bytes, '\0')};
  receive(ranks, std::as_writable_bytes(std::span(message.bytes)), message.from, tag).wait();
  return message;
}

Ranks split(const Ranks& ranks, int colour) {
  if (colour < 0) fail("split: the colour is negative: {}", colour);
  const Group* group = Group::of(ranks);
  if (group == nullptr) return {};
  barrier(ranks).wait();  // which can name a rank that is late
  const Watchdog watchdog(Job::current()->stall_seconds(), "form a group");
  return Group{group->channel->split(colour), group->place}.as_ranks();
}

}  // namespace reel::mpi
