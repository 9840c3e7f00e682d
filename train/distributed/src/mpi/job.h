// How a job of several ranks ends: in order, after a failure, or after a stall. A process belongs
// to one job, as it does in MPI, so this state cannot but be global.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "mpi/channel.h"

namespace reel::mpi {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Ends the process unless it is destroyed in time, for the MPI calls that cannot be polled.
class Watchdog {
 public:
  Watchdog(double seconds, std::string task);

 private:
  std::jthread thread_;
};

/// The ranks pass notes on a channel of their own, and read them whenever they wait. One that has
/// waited too long calls the roll: those that do not answer are the ones that stalled.
class Job {
 public:
  /// Null until start(), which is a collective. The job then lasts until the process exits.
  static Job* current();
  static Job& start(Channel& world, double stall_seconds);

  double stall_seconds() const { return stall_seconds_; }
  void set_stall_seconds(double seconds) { stall_seconds_ = seconds; }
  /// For messages; one for each rank.
  void set_hosts(std::vector<std::string> hosts);

  /// Called over and over by a wait that began at `since`. It does not return if the job is over.
  void attend(Clock::time_point since);
  void keep_alive();

  /// A transfer's memory has gone while MPI still knows of it, so MPI must move no more data.
  void abandon_transfers() { abandoned_ = true; }
  bool has_abandoned_transfers() const { return abandoned_; }

  [[noreturn]] void fail(std::string_view message, int status);

 private:
  enum class Note : std::uint8_t { working, roll_call, waiting, finished, failed };

  Job(std::unique_ptr<Channel> channel, double stall_seconds);
  static void at_exit(int status, void* job);
  void finish();

  void tell(int rank, Note note);
  void tell_all(Note note);
  void read_notes();
  std::string name_of(int rank) const;
  std::string verdict() const;
  [[noreturn]] void end(std::string_view message, int status);
  [[noreturn]] void await_end();

  std::unique_ptr<Channel> channel_;
  std::atomic<double> stall_seconds_;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> finished_ = false;

  std::mutex mutex_;  // for the rest
  std::vector<std::string> hosts_;
  std::vector<Channel::Started> sending_;
  Clock::time_point last_read_, last_told_, last_news_, last_called_on_;
  std::optional<Clock::time_point> called_roll_;
  std::vector<std::optional<Note>> answers_;  // by rank
  std::optional<int> first_failed_;
};

}  // namespace reel::mpi
