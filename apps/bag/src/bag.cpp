// Each rank has a pool of workers, which train members and report them to rank 0. Two more threads
// there sleep most of the time: one answers the other ranks, and one saves and counts what comes.
#include <algorithm>
#include <span>
#include <thread>

#include <fmt/format.h>

#include "reel/bag/bagging.h"
#include "reel/distributed/mpi.h"
#include "reel/train/file_kinds.h"
#include "reel/train/result_folder.h"

#include "collector.h"
#include "worker_pool.h"

namespace reel {
namespace bagging {
namespace {

using Numbers = std::vector<std::int64_t>;
using Saved = std::map<std::int64_t, Report>;

void require_same_work(const Ranks& ranks, const Members& members, const Dataset* test) {
  if (ranks.size() == 1) return;
  std::map<std::string, std::string> settings = members.settings();
  settings["members"] = std::to_string(members.options().members);
  settings["test data"] = test == nullptr ? "none" : fmt::format("{:016x}", test->fingerprint());
  ranks.require_same(settings);
}

struct Deal {
  /// What this rank's workers begin with, and what is left after the first round.
  Numbers first, rest;
  /// Of all ranks.
  std::int64_t workers = 0;
};

// Only rank 0 knows which members are saved.
Deal deal(const Ranks& ranks, std::int64_t members, const Saved& saved, Capacity own) {
  std::string marks(members, '-');
  for (const auto& entry : saved) marks[entry.first] = 's';
  marks = ranks.broadcast(marks);
  Numbers missing;
  for (std::int64_t member = 0; member < members; ++member) {
    if (marks[member] != 's') missing.push_back(member);
  }

  std::vector<Capacity> capacities(ranks.size());
  capacities[ranks.rank()] = own;
  mpi::allgather(ranks, std::as_writable_bytes(std::span(capacities))).wait();
  const std::vector<Numbers> hands = first_round(missing, capacities);
  std::ptrdiff_t dealt = 0;
  for (const Numbers& hand : hands) dealt += std::ssize(hand);
  return {hands[ranks.rank()], {missing.begin() + dealt, missing.end()}, dealt};
}

// Goes on after a failure, its own too, so that every member that was finished is saved.
void collect(LocalQueue& queue, Collector& collector, const WorkerPool& pool, Failure& failure) {
  const Context context({.threads = 1});
  while (const auto reports = queue.take_reports()) {
    for (const std::string& report : *reports) {
      failure.guard([&] { collector.take(Report::decode(report)); });
    }
    if (!failure.happened()) collector.show_progress(pool.steps());
  }
}

BaggingResult lead(const Ranks& ranks, const Members& members) {
  Failure failure;
  WorkerPool pool(members, failure);
  const MemberFolder folder(members);
  std::optional<Context> unlimited(std::in_place);  // the workers have left room for the ensemble
  const auto stop_if_asked = [&] {
    if (pool.must_stop()) failure.rethrow();
  };
  const Saved saved = folder.load(stop_if_asked);
  Collector collector(members, folder, std::ssize(saved));
  for (const auto& entry : saved) {
    stop_if_asked();
    collector.take_over(entry.second);
  }
  unlimited.reset();
  const auto [first, rest, workers] =
      deal(ranks, members.options().members, saved, pool.capacity());

  LocalQueue queue(rest, workers);
  std::jthread collecting([&] {
    failure.guard([&] { collect(queue, collector, pool, failure); });
    queue.close();  // or the workers would wait for it
  });
  std::jthread serving;
  failure.guard([&, &first = first] {
    if (ranks.size() > 1) {
      serving = std::jthread(
          [&] { failure.guard([&] { queue.serve(ranks, [&] { return pool.must_stop(); }); }); });
    }
    pool.work(queue, first, saved);
  });
  if (serving.joinable()) serving.join();
  queue.close();
  collecting.join();
  failure.rethrow();

  return collector.finish();
}

void follow(const Ranks& ranks, const Members& members) {
  Failure failure;
  WorkerPool pool(members, failure);
  RemoteQueue queue(ranks);
  pool.work(queue, deal(ranks, members.options().members, {}, pool.capacity()).first);
  failure.rethrow();
  queue.leave();
}

}  // namespace
}  // namespace bagging

BaggingResult bag(const Learner& learner, const Dataset& train, const Dataset* test,
                  BaggingOptions options) {
  const Stopwatch clock;
  std::optional<ResultFolder> replacement;
  if (options.overwrite && !options.resume && !options.folder.empty()) {
    if (options.ranks.rank() == 0) {
      // Shared, since later runs may add members without it.
      replacement.emplace(ResultOptions{.folder = options.folder,
                                        .results = {results::member_files},
                                        .overwrite = true,
                                        .shared = true});
    }
    options.folder = options.ranks.broadcast(replacement ? replacement->path().string() : "");
  }
  const bagging::Members members(learner, train, test, options);
  const Ranks ranks = mpi::split(options.ranks, 0);  // keeps its messages apart from the caller's
  bagging::require_same_work(ranks, members, test);

  BaggingResult result;
  if (ranks.rank() == 0) {
    result = bagging::lead(ranks, members);
    if (replacement) replacement->commit();
  } else {
    bagging::follow(ranks, members);
  }
  ranks.barrier();
  result.seconds = clock.seconds();
  return result;
}

}  // namespace reel
