#include "worker.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/io/folders.h"

#include "folder.h"
#include "messages.h"
#include "report.h"
#include "results.h"
#include "shortage.h"

namespace reel::sweeps {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::int64_t default_trials = 20;
// How often an idle worker looks for what the others have done.
constexpr double look_seconds = 0.25;

std::int64_t trials_wanted(const Definition& definition, const SweepOptions& options) {
  const std::int64_t most = most_runs / definition.repeats;
  auto wanted = static_cast<double>(options.trials);
  if (options.trials == 0 && definition.search == Search::grid) {
    wanted = INFINITY;
  } else if (options.trials == 0) {
    const bool by_time = options.time_limit_seconds > 0 && !definition.halving;
    wanted = static_cast<double>(by_time ? most : default_trials);
  }
  wanted = std::min(wanted, definition.point_count());
  if (wanted > static_cast<double>(most)) {
    fail(
        "sweep: it would take {} runs, and the most is {}; ask for fewer trials, or list fewer "
        "values",
        wanted * static_cast<double>(definition.repeats), most_runs);
  }
  return static_cast<std::int64_t>(wanted);
}

// All repeats share one test set, so that none chooses on rows that another is tested on.
std::map<std::string, std::optional<std::string>> split_of(const Definition& definition) {
  if (definition.version == 1) {
    return {{"REEL_DATA_VERSION", "1"}, {"REEL_VALIDATE", {}}, {"REEL_SPLIT_SEED", {}}};
  }
  if (!definition.validates) return {};
  return {{"REEL_VALIDATE", "1"}, {"REEL_SPLIT_SEED", std::to_string(definition.seed)}};
}

struct Job {
  Task task;
  int number = 0;
  Stopwatch running;
  bool timed_out = false;
  std::atomic<bool> cancel = false;

  // Set by its thread; the first two may be read once `done` is true.
  std::optional<Outcome> outcome;
  std::exception_ptr error;
  std::atomic<bool> done = false;
  std::jthread thread;
};

// All but the runs themselves happens on the caller's thread.
class Worker {
 public:
  Worker(const fs::path& folder, const Definition& definition, const Runner& runner,
         const SweepOptions& options)
      : runner_(runner),
        options_(options),
        threads_(std::max(1, Context::current().threads() / options.jobs)),
        folder_(folder, definition, options),
        messages_(options.show_progress) {}
  ~Worker() { cancel_jobs(); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  SweepResult work() {
    messages_.opened(state(), folder_.path, options_.jobs, threads_);
    const std::string named = options_.minimize + options_.maximize;
    if (const std::string& objective = state().definition.objective; objective != named) {
      messages_.warn(fmt::format(
          "sweep: ranking by {}, so that the best trial's {} holds on new data", objective, named));
    }
    update_tables();
    while (!is_interrupted()) {
      folder_.presence.beat();
      const bool ended = collect_jobs();
      if (options_.time_limit_seconds > 0 && running_.seconds() >= options_.time_limit_seconds)
        break;
      if ((ended || !looked_ || looked_->seconds() >= look_seconds) && !look()) break;
      std::unique_lock lock(mutex_);
      job_ended_.wait_for(lock, 20ms, [&] {
        return std::ranges::any_of(jobs_, [](const Job& job) { return job.done.load(); });
      });
    }
    cancel_jobs();
    messages_.close();
    return write_results();
  }

  // Another worker may write at the same time, so one that finds it wrote old news writes again. If
  // news keeps coming, others are still at work, and will have the last word.
  SweepResult write_results() {
    folder_.journal.refresh();
    for (int pass = 1;; ++pass) {
      SweepResult result = update_tables();
      const std::vector<std::string> warnings = write_report(result, options_.plots);
      if (pass < 3 && folder_.journal.refresh()) continue;
      for (const std::string& warning : warnings) messages_.warn("sweep: warning: " + warning);
      return result;
    }
  }

 private:
  const State& state() const { return folder_.journal.state(); }
  bool is_interrupted() const { return options_.interrupted && options_.interrupted(); }
  bool is_mine(const Task& task) const {
    return state().run(task).worker == folder_.presence.name();
  }
  std::int64_t wanted() const { return trials_wanted(state().definition, options_); }
  bool all_chosen() const { return exhausted_ || std::ssize(state().trials) >= wanted(); }

  // Catches up with the folder and starts what it can. False if nothing is left to wait for.
  bool look() {
    looked_.emplace();
    folder_.journal.refresh();
    judge_runs_out_of_memory();
    // A large sweep's tables get a tenth of the time at most.
    const bool is_due =
        state().trials.size() < 200 || since_tables_.seconds() >= 10 * table_seconds_;
    if (is_due && tables_at_ != state().finished) update_tables();
    while (std::ssize(jobs_) < options_.jobs && try_to_start()) continue;

    const Schedule round = schedule(state(), all_chosen());
    messages_.show(round, all_chosen() ? round.trials : wanted(), state().definition);
    if (!jobs_.empty()) return true;
    if (!out_of_memory_.empty()) {
      fail("no trial found enough memory, and all are run again when the sweep continues: {}",
           out_of_memory_.front().second.reason);
    }
    if (round.open.empty()) return !all_chosen();
    if (!options_.wait_for_others && round.stop == state().definition.last_stop()) return false;
    messages_.waiting(round.open.front(), state());
    return true;
  }

  // False if there is nothing to start. True also if another worker was quicker.
  bool try_to_start() {
    for (const Task& task : schedule(state(), all_chosen()).open) {
      const std::string& worker = state().run(task).worker;
      if (!worker.empty() && folder_.presence.is_alive(worker)) continue;
      if (std::ranges::any_of(jobs_, [&](const Job& job) {
            return &state().run(job.task) == &state().run(task);
          })) {
        continue;  // one that was taken from this worker has yet to end
      }
      if (folder_.journal.start(task)) launch(task);
      return true;
    }
    if (all_chosen()) return false;
    const auto values = choose_point(state());
    exhausted_ = !values;
    const Task task{std::ssize(state().trials) + 1, 0, state().definition.first_stop()};
    if (values && folder_.journal.start(task, *values)) launch(task);
    return true;
  }

  Assignment assignment_of(const Task& task) const {
    const Definition& definition = state().definition;
    const std::uint64_t seed = definition.seed + task.repeat;
    return {.run_num = task.run_num,
            .settings = definition.settings_at(state().trials[task.run_num - 1].values),
            .seed = seed,
            .folder = run_folder(folder_.path, task.run_num, seed),
            .stop = task.stop,
            .threads = threads_,
            .presence = folder_.presence.descriptor(),
            .split = split_of(definition)};
  }

  void launch(const Task& task) {
    Assignment assignment = assignment_of(task);
    assignment.resume = !state().run(task).rounds.empty();
    while (std::ranges::count(jobs_, assignment.job, &Job::number) > 0) ++assignment.job;
    if (!assignment.resume) {
      remove_results(folder_.path, run_folder("", task.run_num, assignment.seed));
    }
    make_folder(assignment.folder);

    Job& job = jobs_.emplace_back();
    job.task = task;
    job.number = assignment.job;
    const auto work = [this, &job, assignment, earlier = state().inputs] {
      try {
        job.outcome = run(assignment, earlier, job.cancel);
      } catch (...) {
        job.error = std::current_exception();
      }
      const std::scoped_lock lock(mutex_);
      job.done = true;
      job_ended_.notify_one();
    };
    try {
      job.thread = std::jthread(work);
    } catch (const std::system_error& error) {
      fail("cannot start a thread: {} (see ulimit -u and -v)", error.what());
    }
  }

  // On the job's thread.
  std::optional<Outcome> run(const Assignment& assignment, const Digests& earlier,
                             const std::atomic<bool>& cancel) {
    DataWatch::Looks data;
    if (runner_.words)
      data = folder_.data.before(runner_.words(assignment), assignment.folder, earlier);
    std::optional<Outcome> outcome = runner_.run(assignment, cancel);
    const std::string_view shortage = outcome ? shortage_in(outcome->reason) : "";
    if (outcome && !shortage.empty()) {
      fail("trial {} found {}, and is run again when the sweep continues: {}", assignment.run_num,
           shortage, outcome->reason);
    }
    record_all(assignment.folder);
    if (!outcome) return outcome;
    Digests read = folder_.data.after(data, earlier);
    if (outcome->status != TrialStatus::failed) outcome->inputs = std::move(read);
    return outcome;
  }

  // Records the jobs that have ended, and cancels those that must. True if one had ended.
  bool collect_jobs() {
    const double limit = options_.trial_time_limit_seconds;
    const auto ended = jobs_.remove_if([&](Job& job) {
      job.timed_out = limit > 0 && job.running.seconds() >= limit;
      if (job.timed_out || !is_mine(job.task)) job.cancel = true;
      if (!job.done) return false;
      record(job);
      return true;
    });
    return ended > 0;
  }

  void record(const Job& job) {
    if (job.error) std::rethrow_exception(job.error);
    if (!job.outcome && !job.timed_out) return;
    const Outcome outcome = job.outcome.value_or(Outcome{
        .status = TrialStatus::timeout,
        .reason = fmt::format("it ran past its limit of {} s", options_.trial_time_limit_seconds),
        .seconds = job.running.seconds()});
    if (outcome.status == TrialStatus::failed && options_.interrupted) {
      // A scheduler signals all of a job's processes, and may have reached the run's first.
      std::this_thread::sleep_for(50ms);
      if (is_interrupted()) return;
    }
    if (outcome.status == TrialStatus::failed && ran_out_of_memory(outcome.reason)) {
      out_of_memory_.emplace_back(job.task, outcome);
    } else {
      finish(job.task, outcome);
    }
  }

  void finish(const Task& task, const Outcome& outcome) {
    while (is_mine(task)) {
      expect_same_data(state().inputs, outcome.inputs);
      if (folder_.journal.finish(task, outcome)) {
        messages_.finished(task, outcome, state(), assignment_of(task).folder);
        return;
      }
    }
  }

  // Only a run that had enough memory shows that the others' settings are to blame.
  void judge_runs_out_of_memory() {
    if (out_of_memory_.empty()) return;
    for (const TrialState& trial : state().trials) {
      for (const RunState& run : trial.runs) {
        if (run.rounds.empty() || run.rounds.begin()->second.status != TrialStatus::ok) continue;
        for (const auto& [task, outcome] : std::exchange(out_of_memory_, {})) finish(task, outcome);
        return;
      }
    }
  }

  void cancel_jobs() {
    for (Job& job : jobs_) job.cancel = true;
    jobs_.clear();
  }

  SweepResult current_result() const {
    const Schedule round = schedule(state(), all_chosen());
    SweepResult result = summarize(state(), round, folder_.path);
    result.complete = all_chosen() && round.open.empty();
    if (const SweepRow* best = result.best(); best != nullptr && runner_.command_line) {
      const auto repeat =
          static_cast<std::int64_t>(best->runs.front().seed - state().definition.seed);
      Assignment again = assignment_of(
          {best->run_num, repeat, best->stop_after_epochs > 0 ? best->stop_after_epochs : no_stop});
      again.folder = folder_.path / "rerun";
      result.best_command = runner_.command_line(again);
    }
    return result;
  }

  SweepResult update_tables() {
    const Stopwatch writing;
    tables_at_ = state().finished;
    SweepResult result = current_result();
    write_tables(result);
    table_seconds_ = writing.seconds();
    since_tables_.restart();
    if (options_.on_update) options_.on_update(result);
    return result;
  }

  const Runner& runner_;
  const SweepOptions& options_;
  int threads_;
  Stopwatch running_;
  Folder folder_;
  Messages messages_;
  bool exhausted_ = false;
  std::vector<std::pair<Task, Outcome>> out_of_memory_;  // not in the journal yet
  std::optional<Stopwatch> looked_;

  std::int64_t tables_at_ = 0;  // how many rounds had finished when they were written
  double table_seconds_ = 0;
  Stopwatch since_tables_;

  std::mutex mutex_;
  std::condition_variable job_ended_;
  std::list<Job> jobs_;
};

}  // namespace

SweepResult work(const Definition& definition, const Runner& runner, const SweepOptions& options) {
  trials_wanted(definition, options);  // too many must fail before the folder is touched
  ResultFolder results(result_options(definition, options));
  SweepResult result = Worker(results.path(), definition, runner, options).work();
  const bool has_succeeded = result.best() && !(options.interrupted && options.interrupted());
  if (!results.is_pending() || !has_succeeded || !replace_earlier_sweep(results)) return result;

  // The report and the result name the folder, so they are made again.
  SweepOptions as_it_is = options;
  as_it_is.retry_failed = false;
  SweepResult moved = Worker(results.path(), definition, runner, as_it_is).write_results();
  moved.complete = result.complete;
  return moved;
}

}  // namespace reel::sweeps
