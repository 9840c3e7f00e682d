// Transfers of host memory between ranks. Any thread may start, test or wait for one. MPI moves
// data only during these calls. With one rank, a collective is complete at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>

#include "reel/core/device.h"
#include "reel/core/dtype.h"
#include "reel/core/thread_state.h"
#include "reel/distributed/ranks.h"

namespace reel::mpi {

/// Whether work on this device only takes its memory, and must send nothing.
inline bool is_rehearsed(Device device) {
  return this_thread_state.rehearsing || device.is_dry_run();
}

class Transfer;

/// A transfer under way. Its memory must stay until it is complete.
class [[nodiscard]] Request {
 public:
  /// One that is complete.
  Request();
  explicit Request(std::unique_ptr<Transfer> transfer);
  /// Withdraws a receive that nothing has matched, and waits for anything else. If an exception is
  /// on its way it does not wait, and all that the rank can still do is to end the job.
  ~Request();
  Request(Request&&) noexcept;
  Request& operator=(Request&& other) noexcept;

  /// Lets all transfers advance, and tells whether this one is complete.
  bool test();
  /// As wait_until.
  void wait();

 private:
  std::unique_ptr<Transfer> transfer_;
};

/// Calls `done` until it is true, and gives the core away while nothing moves. Past the stall
/// limit, or when another rank has failed, the job ends and this does not return.
void wait_until(const std::function<bool()>& done);

/// Numbers, any count of them.
struct Buffer {
  void* data;
  std::int64_t count;
  DType dtype;
};
template <class T>
Buffer buffer(std::span<T> values) {
  return {values.data(), std::ssize(values), dtype_of<T>()};
}

enum class Reduction : std::uint8_t { sum, min };

// Collectives work in place. All ranks of a group must start them in the same order.
Request barrier(const Ranks& ranks);
Request allreduce(const Ranks& ranks, Buffer values, Reduction reduction = Reduction::sum);
Request broadcast(const Ranks& ranks, std::span<std::byte> bytes, int from);
/// `all` is an equal part for each rank, with this rank's filled in.
Request allgather(const Ranks& ranks, std::span<std::byte> all);

// Both sides give the same size. Messages with one sender, receiver and tag (0 to 32767) arrive in
// order. These need two ranks or more.
Request send(const Ranks& ranks, std::span<const std::byte> bytes, int to, int tag);
Request receive(const Ranks& ranks, std::span<std::byte> bytes, int from, int tag);

struct Message {
  int from;
  std::string bytes;
};
/// A message of any size from any rank, if one has begun to arrive. One thread to a tag.
std::optional<Message> try_receive(const Ranks& ranks, int tag);

/// A collective: the ranks that give the same `colour`, from 0, in their old order. The new
/// group's transfers never mix with the old one's. Cores and GPUs stay dealt as they were.
Ranks split(const Ranks& ranks, int colour);

/// Tells the ranks that wait that this one is getting on with long work of its own, which starts
/// their stall limit again. Cheap enough for every step, and free for a process alone.
void keep_alive();

/// Calls keep_alive while it lives, for work that has no steps.
class KeepAlive {
 public:
  KeepAlive();

 private:
  std::jthread thread_;
};

/// The processes that a launcher is known to have started, this one included: under PMIx alone, the
/// ranks up to this one. 1 without a launcher, or if REEL_ALONE is set. It starts nothing.
int launched_processes();

}  // namespace reel::mpi
