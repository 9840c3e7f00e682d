#include "reel/distributed/ranks.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/auto_device.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/distributed/mpi.h"
#include "reel/io/message.h"

#include "mpi/group.h"
#include "mpi/job.h"
#include "mpi/launcher.h"

namespace reel {
namespace {

using Settings = std::map<std::string, std::string>;

template <class Range>
std::span<std::byte> bytes_of(Range& values) {
  return std::as_writable_bytes(std::span(values));
}

template <class T>
std::vector<T> gather_values(const Ranks& ranks, T value) {
  std::vector<T> all(ranks.size(), value);
  mpi::allgather(ranks, bytes_of(all)).wait();
  return all;
}

Ranks join(mpi::Launch launch, double stall_seconds) {
  const mpi::Watchdog watchdog(stall_seconds, "connect");
  std::unique_ptr<mpi::Channel> channel = mpi::connect();
  if (launch.is_exact ? channel->size() != launch.processes : channel->size() < launch.processes) {
    fail(
        "a launcher started {} processes, but MPI connects {}; use the mpiexec of the MPI that "
        "reel was built with, or srun --mpi=pmix, or set REEL_ALONE=1 to let each work alone",
        launch.processes, channel->size());
  }
  mpi::Job& job = mpi::Job::start(*channel, stall_seconds);
  const Ranks unplaced = mpi::Group{channel->split(0), {}}.as_ranks();
  job.set_hosts(unplaced.gather(mpi::host_name()));
  std::vector<mpi::Allocation> allocations;
  for (const std::string& text : unplaced.gather(mpi::Allocation::here().encode())) {
    allocations.push_back(mpi::Allocation::decode(text));
  }
  return mpi::Group{std::move(channel), mpi::place_of(unplaced.rank(), allocations)}.as_ranks();
}

// Empty if there are none.
std::string differences(Settings first, Settings other, int rank) {
  for (const auto& entry : first) other.try_emplace(entry.first, "not given");
  std::vector<std::string> lines;
  for (const auto& [name, value] : other) {
    const std::string& expected = first.try_emplace(name, "not given").first->second;
    if (value == expected) continue;
    lines.push_back(
        fmt::format("{} is {} on rank 0 but {} on rank {}", name, expected, value, rank));
  }
  return fmt::format("{}", fmt::join(lines, "; "));
}

}  // namespace

Ranks Ranks::world(RanksOptions options) {
  if (!(options.stall_seconds > 0)) {
    fail("Ranks::world: the stall limit must be above 0 seconds, got {}", options.stall_seconds);
  }
  const mpi::Launch launch = mpi::find_launch();
  if (launch.is_alone()) return {};
  static const Ranks everyone = join(launch, options.stall_seconds);
  mpi::Job::current()->set_stall_seconds(options.stall_seconds);
  return everyone;
}

int Ranks::rank() const { return group_ ? group_->channel->rank() : 0; }
int Ranks::size() const { return group_ ? group_->channel->size() : 1; }
int Ranks::local_rank() const { return group_ ? group_->place.local_rank : 0; }
int Ranks::local_size() const { return group_ ? group_->place.local_size : 1; }

int Ranks::threads() const {
  if (group_ && std::getenv("OMP_NUM_THREADS") == nullptr) return group_->place.threads;
  return Context().threads();
}

Device Ranks::device(std::string_view name) const {
  if (name != "auto" && name != "cuda") return Device::parse(name);
  const int own = local_rank() % std::max(Device::cuda_count(), 1);
  return name == "auto" ? gpu_or_cpu(own) : Device::cuda(own);
}

void Ranks::barrier() const { mpi::barrier(*this).wait(); }

std::vector<double> Ranks::gather(double value) const { return gather_values(*this, value); }

std::vector<std::string> Ranks::gather(std::string_view bytes) const {
  const std::vector<std::size_t> sizes = gather_values(*this, bytes.size());
  const std::size_t widest = std::ranges::max(sizes);
  std::string padded(widest * size(), '\0');
  bytes.copy(&padded[widest * rank()], bytes.size());
  mpi::allgather(*this, bytes_of(padded)).wait();
  std::vector<std::string> all(size());
  for (int each = 0; each < size(); ++each) all[each] = padded.substr(widest * each, sizes[each]);
  return all;
}

std::string Ranks::broadcast(std::string_view bytes, int from) const {
  std::size_t length[] = {bytes.size()};
  mpi::broadcast(*this, bytes_of(length), from).wait();
  std::string result = rank() == from ? std::string(bytes) : std::string(length[0], '\0');
  mpi::broadcast(*this, bytes_of(result), from).wait();
  return result;
}

double Ranks::sum(double value) const {
  const std::vector<double> all = gather(value);  // so that all add in one order
  return std::accumulate(all.begin(), all.end(), 0.0);
}

std::int64_t Ranks::min(std::int64_t value) const {
  mpi::allreduce(*this, mpi::buffer(std::span(&value, 1)), mpi::Reduction::min).wait();
  return value;
}

bool Ranks::any(bool value) const { return min(value ? 0 : 1) == 0; }

void Ranks::require_same(const Settings& settings) const {
  const std::string found =
      differences(from_message(broadcast(to_message(settings))), settings, rank());
  const auto first = static_cast<int>(min(found.empty() ? size() : rank()));
  if (first < size()) fail("the ranks disagree: {}", broadcast(found, first));
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it ends these ranks
void Ranks::abort(std::string_view message, int status) const {
  if (mpi::Job* job = mpi::Job::current()) job->fail(message, status);
  std::fflush(stdout);
  fmt::print(stderr, "{}: {}\n", program_invocation_short_name, message);
  std::_Exit(status);
}

}  // namespace reel
