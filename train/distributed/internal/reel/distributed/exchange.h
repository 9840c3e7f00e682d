#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "reel/core/tensor.h"
#include "reel/distributed/mpi.h"

namespace reel {

/// Sums arrays in host memory over the ranks, in place and without ever blocking.
///
/// The arrays are cut into chunks, and each chunk has one owner. The others send it theirs, which
/// it adds to its own in the order of their ranks, and it sends the sum back. With the chunks dealt
/// out in turn that is a reduce-scatter and an allgather, pipelined, so a rank sends less than
/// twice the data however many ranks there are. With one owner for all, it is a parameter server.
/// The order of the sums never depends on timing.
class Exchange {
 public:
  struct Route {
    /// Whether the ranks own the chunks in turn; else rank 0 owns all.
    bool dealt = true;
    /// The ranks that have something to add, ascending. An owner's own values count in any case.
    std::vector<int> senders;
    /// Whether the owners send the sums to all the others.
    bool returns = true;
  };

  /// For arrays of `total_bytes` together. Its few buffers are tensors with these options.
  Exchange(Ranks ranks, std::int64_t total_bytes, TensorOptions host);

  /// Begins a round, when the last one is over. All ranks give the same route.
  void start(Route route);
  /// The round's next array, which is not to be touched until idle(). All ranks offer the same
  /// sizes in the same order.
  void offer(std::span<std::byte> array);
  /// Does all that can be done without waiting, and tells whether that was anything.
  bool advance();
  bool idle() const;

  /// Of the round's completed transfers.
  std::int64_t bytes_sent() const { return sent_; }
  std::int64_t bytes_moved() const { return sent_ + received_; }

 private:
  struct Piece {
    std::span<std::byte> chunk;
    int peer;
  };
  struct Transfer : Piece {
    mpi::Request request;
    const std::byte* receive_buffer = nullptr;  // where a peer's share of an own chunk arrives
  };

  bool give();
  bool take();
  void return_to_all(std::span<std::byte> chunk);
  static bool retire(std::deque<Transfer>& transfers, std::int64_t& bytes);

  Ranks ranks_;
  std::int64_t chunk_bytes_;
  Tensor receive_buffers_;  // a ring of chunks

  Route route_;
  bool gives_ = false;
  std::vector<int> other_senders_;
  std::int64_t chunks_ = 0, landed_ = 0, sent_ = 0, received_ = 0;

  // Each queue keeps the order of the chunks, which is what matches a message with its receive.
  std::deque<Piece> to_give_, to_take_;
  std::deque<Transfer> giving_, fetching_;   // others' chunks: there, and back
  std::deque<Transfer> taking_, returning_;  // own chunks: in, and out
};

}  // namespace reel
