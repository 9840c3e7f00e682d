// MPI's own errors end the job, as they do by default, so no call here has a result to check.
#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <vector>

#include <mpi.h>

#include "reel/core/fail.h"

#include "mpi/channel.h"

namespace reel::mpi {
namespace {

// One thread at a time is in MPI: unlike MPI_THREAD_MULTIPLE, every transport supports that.
std::mutex turn;

// MPI counts with int, so a longer transfer goes in pieces.
constexpr std::int64_t most_piece_bytes = std::int64_t{1} << 30;

MPI_Datatype type_of(DType dtype) {
  switch (dtype) {
    case DType::float32: return MPI_FLOAT;
    case DType::float64: return MPI_DOUBLE;
    case DType::int32: return MPI_INT32_T;
    case DType::int64: return MPI_INT64_T;
    default: return MPI_UINT8_T;
  }
}

bool has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

class MpiTransfer final : public Transfer {
 public:
  MPI_Request* add() { return &requests_.emplace_back(MPI_REQUEST_NULL); }
  void allow_withdrawal() { is_receive_ = true; }

  bool test() override {
    const std::scoped_lock lock(turn);
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
    return done != 0;
  }

  void withdraw() override {
    if (!is_receive_) return;
    const std::scoped_lock lock(turn);
    for (MPI_Request& request : requests_) {
      if (request != MPI_REQUEST_NULL) MPI_Cancel(&request);
    }
  }

 private:
  std::vector<MPI_Request> requests_;
  bool is_receive_ = false;
};

// Calls start(first byte, count, request) for each piece; an empty transfer has one.
template <class Start>
std::unique_ptr<MpiTransfer> in_pieces(std::int64_t count, std::int64_t item_bytes, Start start) {
  auto transfer = std::make_unique<MpiTransfer>();
  const std::int64_t most = most_piece_bytes / item_bytes;
  const std::scoped_lock lock(turn);
  for (std::int64_t first = 0; first == 0 || first < count; first += most) {
    start(first * item_bytes, static_cast<int>(std::min(most, count - first)), transfer->add());
  }
  return transfer;
}

class MpiChannel final : public Channel {
 public:
  MpiChannel(MPI_Comm comm, bool owns_mpi) : comm_(comm), owns_mpi_(owns_mpi) {
    MPI_Comm_rank(comm, &rank_);
    MPI_Comm_size(comm, &size_);
  }
  ~MpiChannel() override {
    const std::scoped_lock lock(turn);
    if (!has_ended()) MPI_Comm_free(&comm_);
  }
  MpiChannel(const MpiChannel&) = delete;
  MpiChannel& operator=(const MpiChannel&) = delete;

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  Started barrier() override {
    return in_pieces(0, 1, [&](auto, int, MPI_Request* request) { MPI_Ibarrier(comm_, request); });
  }

  Started allreduce(Buffer values, Reduction reduction) override {
    const auto start = [&](std::int64_t first, int count, MPI_Request* request) {
      MPI_Iallreduce(MPI_IN_PLACE, static_cast<std::byte*>(values.data) + first, count,
                     type_of(values.dtype), reduction == Reduction::sum ? MPI_SUM : MPI_MIN, comm_,
                     request);
    };
    return in_pieces(values.count, size_of(values.dtype), start);
  }

  Started broadcast(std::span<std::byte> bytes, int from) override {
    return in_pieces(std::ssize(bytes), 1, [&](auto first, int count, MPI_Request* request) {
      MPI_Ibcast(bytes.data() + first, count, MPI_BYTE, from, comm_, request);
    });
  }

  Started allgather(std::span<std::byte> all) override {
    const std::int64_t each = std::ssize(all) / size_;
    if (each > most_piece_bytes) fail("allgather: at most 1 GiB a rank, got {} bytes", each);
    return in_pieces(each, 1, [&](auto, int count, MPI_Request* request) {
      MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), count, MPI_BYTE, comm_, request);
    });
  }

  Started send(std::span<const std::byte> bytes, int to, int tag) override {
    return in_pieces(std::ssize(bytes), 1, [&](auto first, int count, MPI_Request* request) {
      MPI_Isend(bytes.data() + first, count, MPI_BYTE, to, tag, comm_, request);
    });
  }

  Started receive(std::span<std::byte> bytes, int from, int tag) override {
    auto transfer = in_pieces(std::ssize(bytes), 1, [&](auto first, int count, auto* request) {
      MPI_Irecv(bytes.data() + first, count, MPI_BYTE, from, tag, comm_, request);
    });
    transfer->allow_withdrawal();
    return transfer;
  }

  std::optional<Envelope> probe(int tag) override {
    const std::scoped_lock lock(turn);
    int found = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, comm_, &found, &status);
    // Open MPI looks first, and only then takes in what has arrived.
    if (found == 0) MPI_Iprobe(MPI_ANY_SOURCE, tag, comm_, &found, &status);
    if (found == 0) return {};
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    if (bytes == most_piece_bytes) fail("try_receive: a message must be shorter than 1 GiB");
    return Envelope{status.MPI_SOURCE, static_cast<std::size_t>(bytes)};
  }

  std::unique_ptr<Channel> split(int colour) override {
    const std::scoped_lock lock(turn);
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(comm_, colour, rank_, &part);
    return std::make_unique<MpiChannel>(part, owns_mpi_);
  }

  bool is_ours() const override { return owns_mpi_; }

  void disconnect() override {
    const std::scoped_lock lock(turn);
    MPI_Finalize();
  }

  void abort(int status) override {
    // Open MPI's launcher ends the job when a rank exits; its MPI_Abort can garble its own report.
    if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) return;
    const std::scoped_lock lock(turn);
    MPI_Abort(MPI_COMM_WORLD, status);
  }

 private:
  MPI_Comm comm_;
  bool owns_mpi_;
  int rank_ = 0, size_ = 0;
};

}  // namespace

std::unique_ptr<Channel> connect() {
  const std::scoped_lock lock(turn);
  if (has_ended()) fail("Ranks::world: the program has ended MPI already");
  int started = 0;
  MPI_Initialized(&started);
  int level = 0;
  if (started != 0) {
    MPI_Query_thread(&level);
  } else {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  }
  if (level < MPI_THREAD_SERIALIZED) {
    fail("Ranks::world: MPI must be started with MPI_THREAD_SERIALIZED or more");
  }
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  return std::make_unique<MpiChannel>(comm, started == 0);
}

}  // namespace reel::mpi
