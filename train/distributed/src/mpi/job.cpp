#include "mpi/job.h"

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "mpi/machine.h"

namespace reel::mpi {
namespace {

using namespace std::chrono_literals;

constexpr auto between_readings = 10ms;
// For which a rank that fails listens for a lower one that fails too.
constexpr auto courtesy = 300ms;
// For which the others leave it to that rank to end the job.
constexpr auto patience = 10s;

std::atomic<Job*> the_job = nullptr;

void complain(std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("{}: {}\n", program_invocation_short_name, message).c_str(), stderr);
}

// False if a stop was requested first.
bool sleep_for(Seconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const Seconds year = 24h * 365;  // a clock's ticks would overflow on "for ever"
  std::condition_variable_any().wait_for(lock, stop, std::min(time, year), [] { return false; });
  return !stop.stop_requested();
}

}  // namespace

Watchdog::Watchdog(double seconds, std::string task)
    : thread_([seconds, task = std::move(task)](const std::stop_token& stop) {
        // A launcher takes its time to start many processes, whatever the stall limit.
        const double limit = std::max(seconds, 60.0);
        if (!sleep_for(Seconds(limit), stop)) return;
        complain(fmt::format("the ranks could not {} within {:g} s, as seen from {}; the job ends",
                             task, limit, host_name()));
        std::_Exit(1);
      }) {}

Job::Job(std::unique_ptr<Channel> channel, double stall_seconds)
    : channel_(std::move(channel)), stall_seconds_(stall_seconds), last_told_(Clock::now()) {}

Job* Job::current() { return the_job; }

Job& Job::start(Channel& world, double stall_seconds) {
  auto* job = new Job(world.split(0), stall_seconds);
  the_job = job;
  if (world.is_ours()) ::on_exit(at_exit, job);
  return *job;
}

void Job::set_hosts(std::vector<std::string> hosts) {
  const std::scoped_lock lock(mutex_);
  hosts_ = std::move(hosts);
}

// After a failure MPI_Finalize would wait for ranks that wait for this one.
void Job::at_exit(int status, void* job) {
  Job& self = *static_cast<Job*>(job);
  if (status != 0) self.fail(fmt::format("the program ended with status {}", status), status);
  self.finish();
}

void Job::finish() {
  std::fflush(stdout);
  finished_ = true;
  Request(channel_->barrier()).wait();
  const Watchdog watchdog(stall_seconds_, "disconnect");
  channel_->disconnect();
}

void Job::tell(int rank, Note note) {
  static constexpr Note notes[] = {Note::working, Note::roll_call, Note::waiting, Note::finished,
                                   Note::failed};  // they outlive any transfer
  const std::span<const Note> lasting(&notes[static_cast<int>(note)], 1);
  sending_.push_back(channel_->send(std::as_bytes(lasting), rank, 0));
}

void Job::tell_all(Note note) {
  for (int rank = 0; rank < channel_->size(); ++rank) {
    if (rank != channel_->rank()) tell(rank, note);
  }
}

void Job::read_notes() {
  last_read_ = Clock::now();
  std::erase_if(sending_, [](const Channel::Started& transfer) { return transfer->test(); });
  while (const auto envelope = channel_->probe(0)) {
    const int from = envelope->from;
    Note note{};
    const auto arrival = channel_->receive(std::as_writable_bytes(std::span(&note, 1)), from, 0);
    while (!arrival->test()) continue;  // its one byte came with the envelope
    if (note == Note::working) {
      last_news_ = last_read_;
    } else if (note == Note::roll_call) {
      last_called_on_ = last_read_;
      tell(from, finished_ ? Note::finished : Note::waiting);
    } else if (note == Note::failed) {
      first_failed_ = std::min(first_failed_.value_or(from), from);
    } else if (called_roll_) {
      answers_[from] = note;
    }
  }
}

void Job::attend(Clock::time_point since) {
  if (abandoned_) {
    std::this_thread::sleep_for(1s);  // the thread with the exception has the better message
    fail("an error cut a transfer short", 1);
  }
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (now - last_read_ < between_readings) return;
  // Time for which this rank was suspended, perhaps with the whole job, is nobody's stall.
  if (now - std::max(since, last_read_) > 1s) last_news_ = now;
  read_notes();
  if (first_failed_) await_end();

  since = std::max(since, last_news_);
  const Seconds limit(stall_seconds_);
  const Seconds time_to_answer = std::clamp<Seconds>(limit / 20, 500ms, 5s);
  if (now - since < limit) return;
  if (called_roll_ && *called_roll_ > since) {
    if (now - *called_roll_ > time_to_answer) end(verdict(), 1);
  } else if (now - last_called_on_ > 2 * time_to_answer) {  // one roll call is enough
    answers_.assign(channel_->size(), std::nullopt);
    answers_[channel_->rank()] = finished_ ? Note::finished : Note::waiting;
    called_roll_ = now;
    tell_all(Note::roll_call);
  }
}

void Job::keep_alive() {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (abandoned_ || now - last_read_ < between_readings) return;
  if (now - last_told_ > Seconds(stall_seconds_ / 8)) {
    last_told_ = now;
    tell_all(Note::working);
  }
  read_notes();
}

std::string Job::name_of(int rank) const {
  return hosts_.empty() ? fmt::format("rank {}", rank)
                        : fmt::format("rank {} on {}", rank, hosts_[rank]);
}

std::string Job::verdict() const {
  const auto those_with = [&](std::optional<Note> answer) {
    constexpr int most_names = 8;
    std::vector<std::string> names;
    int count = 0;
    for (int rank = 0; rank < channel_->size(); ++rank) {
      if (answers_[rank] == answer && ++count <= most_names) names.push_back(name_of(rank));
    }
    if (count > most_names) names.push_back(fmt::format("and {} more", count - most_names));
    return fmt::format("{}", fmt::join(names, ", "));
  };
  const double limit = stall_seconds_;
  if (const std::string silent = those_with(std::nullopt); !silent.empty()) {
    return fmt::format(
        "{} stalled: the others have waited for {:g} s; if the work is only slow, raise the stall "
        "limit",
        silent, limit);
  }
  if (const std::string gone = those_with(Note::finished); !gone.empty()) {
    return fmt::format("{} left the job, and the others have waited for {:g} s", gone, limit);
  }
  return fmt::format(
      "all ranks have waited for each other for {:g} s: they make different calls, or the network "
      "is too slow for the stall limit",
      limit);
}

void Job::fail(std::string_view message, int status) {
  const std::scoped_lock lock(mutex_);
  end(fmt::format("{} failed: {}", name_of(channel_->rank()), message), status);
}

// Bad input fails every rank alike, and one message is enough.
void Job::end(std::string_view message, int status) {
  if (!abandoned_) {
    const auto is_first = [&] {
      return first_failed_.value_or(channel_->size()) > channel_->rank();
    };
    read_notes();
    if (is_first()) tell_all(Note::failed);
    const Clock::time_point deadline = Clock::now() + courtesy;
    while (is_first() && (channel_->rank() > 0 || !sending_.empty()) && Clock::now() < deadline) {
      std::this_thread::sleep_for(1ms);
      read_notes();
    }
    if (!is_first()) await_end();
  }
  complain(message);
  channel_->abort(status);
  std::_Exit(status);
}

void Job::await_end() {
  std::signal(SIGTERM, SIG_DFL);  // the launcher's; nothing is left to save
  std::fflush(stdout);
  std::this_thread::sleep_for(patience);
  complain(name_of(first_failed_.value_or(0)) + " failed");
  channel_->abort(1);
  std::_Exit(1);
}

void keep_alive() {
  if (Job* job = Job::current()) job->keep_alive();
}

KeepAlive::KeepAlive() {
  if (Job::current() == nullptr) return;
  thread_ = std::jthread([](const std::stop_token& stop) {
    while (sleep_for(50ms, stop)) keep_alive();
  });
}

}  // namespace reel::mpi
