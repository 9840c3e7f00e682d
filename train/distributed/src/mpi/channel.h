// The seam between reel and MPI: connect.cpp alone includes <mpi.h>, and no_mpi.cpp stands in for
// it in a build without MPI.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "reel/distributed/mpi.h"

namespace reel::mpi {

class Transfer {
 public:
  virtual ~Transfer() = default;
  virtual bool test() = 0;
  /// Asks a receive to complete without its message. Nothing else can be withdrawn.
  virtual void withdraw() = 0;
};

/// A communicator, for any thread. Only split and disconnect wait for other ranks.
class Channel {
 public:
  using Started = std::unique_ptr<Transfer>;
  struct Envelope {
    int from;
    std::size_t bytes;
  };

  virtual ~Channel() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  virtual Started barrier() = 0;
  virtual Started allreduce(Buffer values, Reduction reduction) = 0;
  virtual Started broadcast(std::span<std::byte> bytes, int from) = 0;
  virtual Started allgather(std::span<std::byte> all) = 0;
  virtual Started send(std::span<const std::byte> bytes, int to, int tag) = 0;
  virtual Started receive(std::span<std::byte> bytes, int from, int tag) = 0;
  virtual std::optional<Envelope> probe(int tag) = 0;
  virtual std::unique_ptr<Channel> split(int colour) = 0;

  /// False if the program started MPI itself, and so will end it.
  virtual bool is_ours() const = 0;
  /// Ends MPI for the whole process.
  virtual void disconnect() = 0;
  /// Ends all processes. If it returns, this one must exit with the status to make that so.
  virtual void abort(int status) = 0;
};

/// Starts MPI, unless the program has, and returns a channel of reel's own to all processes.
std::unique_ptr<Channel> connect();

}  // namespace reel::mpi
