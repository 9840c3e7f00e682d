#include "reel/distributed/exchange.h"

#include <algorithm>
#include <utility>

#include "reel/core/integers.h"
#include "reel/core/visit_dtype.h"
#include "reel/distributed/tags.h"
#include "reel/kernels/cpu.h"

namespace reel {
namespace {

// A chunk stays in cache from its arrival to its sum. A small model gets smaller ones, so that
// every rank owns some.
constexpr std::int64_t largest_chunk = 512 << 10;
constexpr std::int64_t smallest_chunk = 32 << 10;
constexpr std::int64_t most_receive_buffers = 8;
constexpr std::int64_t least_sends_under_way = 32;

void add(std::span<std::byte> chunk, const std::byte* more, DType dtype) {
  visit_floating(dtype, [&]<class T>(T) {
    T* sum = reinterpret_cast<T*>(chunk.data());
    const T* term = reinterpret_cast<const T*>(more);
    const std::size_t count = chunk.size() / sizeof(T);
    // As a task, so that denormals are flushed whether or not a kernel has called us.
    kernels::cpu::parallel_for(1, 1, [=](std::int64_t, int) {
      kernels::cpu::vectorized([=] {
        REEL_INDEPENDENT
        for (std::size_t i = 0; i < count; ++i) sum[i] += term[i];
      });
    });
  });
}

}  // namespace

Exchange::Exchange(Ranks ranks, std::int64_t total_bytes, TensorOptions host)
    : ranks_(std::move(ranks)),
      chunk_bytes_(std::clamp(round_up(total_bytes / ranks_.size() / 2, smallest_chunk),
                              smallest_chunk, largest_chunk)),
      receive_buffers_(
          Tensor::empty({most_receive_buffers, chunk_bytes_ / size_of(host.dtype)}, host)) {}

void Exchange::start(Route route) {
  route_ = std::move(route);
  other_senders_ = route_.senders;
  gives_ = std::erase(other_senders_, ranks_.rank()) > 0;
  chunks_ = sent_ = received_ = 0;
}

void Exchange::offer(std::span<std::byte> array) {
  while (!array.empty()) {
    const std::span chunk = array.first(std::min<std::size_t>(chunk_bytes_, array.size()));
    array = array.subspan(chunk.size());
    const int owner = route_.dealt ? static_cast<int>(chunks_++ % ranks_.size()) : 0;
    if (owner != ranks_.rank()) {
      to_give_.push_back({chunk, owner});
    } else if (other_senders_.empty()) {
      return_to_all(chunk);
    } else {
      for (const int sender : other_senders_) to_take_.push_back({chunk, sender});
    }
  }
}

bool Exchange::advance() {
  bool moved = false;
  for (bool again = true; again; moved |= again) {
    again = give();
    again |= take();
    again |= retire(fetching_, received_);
    again |= retire(returning_, sent_);
  }
  return moved;
}

bool Exchange::idle() const {
  return to_give_.empty() && giving_.empty() && fetching_.empty() && to_take_.empty() &&
         taking_.empty() && returning_.empty();
}

// The sum comes back into the very chunk, so it is asked for only once the chunk has left.
bool Exchange::give() {
  const std::int64_t window = std::max<std::int64_t>(least_sends_under_way, 2 * ranks_.size());
  bool moved = false;
  for (; !to_give_.empty() && std::ssize(giving_) < window; to_give_.pop_front(), moved = true) {
    const Piece& piece = to_give_.front();
    giving_.push_back(
        {piece, gives_ ? mpi::send(ranks_, piece.chunk, piece.peer, share_tag) : mpi::Request()});
  }
  for (; !giving_.empty() && giving_.front().request.test(); giving_.pop_front(), moved = true) {
    const Piece& piece = giving_.front();
    if (gives_) sent_ += std::ssize(piece.chunk);
    if (!route_.returns) continue;
    fetching_.push_back({piece, mpi::receive(ranks_, piece.chunk, piece.peer, sum_tag)});
  }
  return moved;
}

bool Exchange::take() {
  bool moved = false;
  for (; !to_take_.empty() && std::ssize(taking_) < most_receive_buffers; to_take_.pop_front()) {
    const Piece& piece = to_take_.front();
    std::byte* receive_buffer = static_cast<std::byte*>(receive_buffers_.raw_data()) +
                                landed_++ % most_receive_buffers * chunk_bytes_;
    taking_.push_back(
        {piece, mpi::receive(ranks_, {receive_buffer, piece.chunk.size()}, piece.peer, share_tag),
         receive_buffer});
    moved = true;
  }
  for (; !taking_.empty() && taking_.front().request.test(); taking_.pop_front(), moved = true) {
    const Transfer& arrived = taking_.front();
    add(arrived.chunk, arrived.receive_buffer, receive_buffers_.dtype());
    received_ += std::ssize(arrived.chunk);
    if (arrived.peer == other_senders_.back()) return_to_all(arrived.chunk);
  }
  return moved;
}

void Exchange::return_to_all(std::span<std::byte> chunk) {
  if (!route_.returns) return;
  // Each owner begins with the rank after it, so that they do not all send to the same one.
  for (int distance = 1; distance < ranks_.size(); ++distance) {
    const int peer = (ranks_.rank() + distance) % ranks_.size();
    returning_.push_back({{chunk, peer}, mpi::send(ranks_, chunk, peer, sum_tag)});
  }
}

bool Exchange::retire(std::deque<Transfer>& transfers, std::int64_t& bytes) {
  const std::int64_t before = bytes;
  for (; !transfers.empty() && transfers.front().request.test(); transfers.pop_front()) {
    bytes += std::ssize(transfers.front().chunk);
  }
  return bytes != before;
}

}  // namespace reel
