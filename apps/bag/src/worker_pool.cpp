#include "worker_pool.h"

#include <algorithm>
#include <filesystem>

#include "reel/core/fail.h"
#include "reel/distributed/mpi.h"
#include "reel/train/memory.h"

#include "member_folder.h"

namespace reel::bagging {
namespace {

// Each stream is fed by a thread, which mostly waits. A GPU has at most 32 queues for them.
constexpr int least_streams = 2;
constexpr int most_streams = 32;

}  // namespace

WorkerPool::WorkerPool(const Members& members, Failure& failure)
    : members_(members), failure_(failure) {
  const BaggingOptions& options = members.options();
  const Device device = options.device;
  const MemberBytes bytes = members.bytes();
  const bool holds_ensemble = device.is_cpu() && options.ranks.rank() == 0;
  const std::int64_t taken = Context::current().memory(device).live +
                             (holds_ensemble ? options.members * bytes.weights : 0);
  check_memory(taken + bytes.working, device);

  // A limit is each process's own, but the ranks of a machine share what is free there.
  const int sharers = whole_.memory_limit > 0 ? 1 : options.ranks.local_size();
  room_ = std::max(usable_memory(device).bytes / sharers - taken, bytes.working);
  std::int64_t most = options.at_once > 0 ? options.at_once : 2 * whole_.threads + least_streams;
  if (bytes.working > 0) most = std::min(most, room_ / bytes.working);

  if (device.is_cpu()) {
    capacity_.workers = static_cast<int>(std::min<std::int64_t>(whole_.threads, most));
    capacity_.extra_workers =
        static_cast<int>(std::min<std::int64_t>(capacity_.workers - 1, most - capacity_.workers));
  } else {
    const int streams = std::clamp(2 * whole_.threads, least_streams, most_streams);
    capacity_.workers =
        static_cast<int>(options.at_once > 0 ? most : std::min<std::int64_t>(streams, most));
  }
  steps_ = std::vector<StepCount>(capacity_.workers + capacity_.extra_workers);
}

bool WorkerPool::must_stop() const {
  const auto& interrupted = members_.learner().fit.interrupted;
  if (interrupted && interrupted()) failure_.guard([] { fail("bag: interrupted"); });
  return failure_.happened();
}

std::int64_t WorkerPool::steps() const {
  std::int64_t sum = 0;
  for (const StepCount& worker : steps_) sum += worker.count.load(std::memory_order_relaxed);
  return sum;
}

void WorkerPool::work(WorkQueue& queue, const std::vector<std::int64_t>& first,
                      const std::map<std::int64_t, Report>& saved) {
  std::vector<const Report*> unanswered;
  unanswered.reserve(saved.size());
  for (const auto& entry : saved) unanswered.push_back(&entry.second);
  std::atomic<std::size_t> answered = 0;

  const auto workers = static_cast<int>(
      std::max(first.size(), std::min<std::size_t>(saved.size(), capacity_.workers)));
  if (workers == 0) return;
  worker_options_ = whole_;
  worker_options_.memory_limit = whole_.memory_limit > 0 ? room_ / workers : 0;
  const Device device = members_.options().device;
  Cores cores(device.is_cpu() ? whole_.threads : std::max(whole_.threads, workers), workers);

  const auto run_worker = [&](int worker) {
    Cores::CoreLease lease(cores, worker);
    ContextOptions options = worker_options_;
    options.threads = lease.threads();
    const Context context(options);  // the worker's pool, stream and cuBLAS handle
    for (auto place = answered++; place < unanswered.size() && !must_stop(); place = answered++) {
      answer_for_saved(queue, *unanswered[place]);
    }
    std::optional<std::int64_t> member;
    if (worker < std::ssize(first)) member = first[worker];
    while (member && !must_stop()) member = train(queue, *member, worker, lease);
  };
  const mpi::KeepAlive busy;
  run_workers(members_.options().backend, workers, whole_.threads > workers,
              [&](int worker) { failure_.guard([&] { run_worker(worker); }); });
}

void WorkerPool::answer_for_saved(WorkQueue& queue, const Report& saved) const {
  nn::Model model = members_.make(saved.member, members_.options().device);
  model.load_state_dict(saved.tensors);
  queue.hand_in(members_.answer(saved.member, model).as_report(saved.member).encode());
}

// Returns the worker's next member.
std::optional<std::int64_t> WorkerPool::train(WorkQueue& queue, std::int64_t member, int worker,
                                              Cores::CoreLease& lease) try {
  const BaggingOptions& options = members_.options();
  std::atomic<std::int64_t>& steps = steps_[worker].count;
  // The cores of workers that have left, and so their memory too. A GPU has no use for them.
  std::optional<Context> wider;
  const auto after_step = [&] {
    steps.fetch_add(1, std::memory_order_relaxed);
    const int threads = lease.threads();
    if (threads > Context::current().threads() && options.device.is_cpu()) {
      ContextOptions more = worker_options_;
      more.threads = threads;
      wider.emplace(more);
    }
    return must_stop();
  };

  nn::Model model = members_.make(member, options.device);
  const Report trained = members_.train(member, model, after_step);
  const bool is_finished = trained.kind == Report::Kind::finished;
  if (!is_finished && must_stop()) return std::nullopt;

  const bool goes_on = worker < capacity_.workers && !members_.is_out_of_time() && !must_stop();
  if (goes_on) queue.ask(worker);
  queue.hand_in(trained.encode());
  steps = 0;
  if (is_finished && !options.folder.empty()) {
    std::filesystem::remove(checkpoint_file(options.folder, member));
  }
  if (!must_stop()) queue.hand_in(members_.answer(member, model).as_report(member).encode());
  return goes_on ? queue.next(worker) : std::nullopt;
} catch (const OutOfMemory&) {
  throw;
} catch (const Error& error) {
  fail("member {}: {}", member, error.what());
}

}  // namespace reel::bagging
