#include "bag/scaling.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <optional>
#include <set>
#include <sstream>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reel/core/fail.h"
#include "reel/data/atomic_file.h"
#include "reel/train/plot.h"
#include "reel/train/stopwatch.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Counts = std::vector<std::int64_t>;

// "--core-counts 1,2,4" as well as "--core-counts 1 2 4".
Flag counts_flag(std::string name, Counts& counts, std::string help) {
  Flag flag = list(std::move(name), counts, formats::integer(1, 1024), std::move(help));
  flag.set = [add = flag.set](std::string_view text) {
    for (std::size_t start = 0; start <= text.size();) {
      const std::string_view count = text.substr(start, text.find(',', start) - start);
      add(count);
      start += count.size() + 1;
    }
  };
  return flag;
}

// By default 1, 2, 3, 4, 8, 16 and so on, up to all the cores.
std::set<std::int64_t> counts_or_default(const Counts& given) {
  if (!given.empty()) return {given.begin(), given.end()};
  const int cores = Context::current().threads();
  std::set<std::int64_t> counts{cores};
  for (std::int64_t count = 1; count < cores; count += count < 4 ? 1 : count) counts.insert(count);
  return counts;
}

// Nothing if there is no such program.
std::optional<double> seconds_to_run(Words command) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  const Stopwatch clock;
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) return std::nullopt;
  if (error != 0) fail("cannot start {}: {}", command[0], std::generic_category().message(error));
  int status = -1;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) fail("this run failed: {}", fmt::join(command, " "));
  return clock.seconds();
}

std::size_t hash_of_file(const fs::path& path) {
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(path, std::ios::binary).rdbuf()))
    fail("cannot read {}", path.string());
  return std::hash<std::string_view>()(bytes.view());
}

class Study {
 public:
  Study(Run& run, std::int64_t repeats) : run_(run), repeats_(repeats) {}

  /// Times `command(count)` for each count, and keeps NAME.csv up to date. False if the program
  /// that it names is missing.
  bool time(const std::string& name, const char* column, const Counts& counts,
            const std::function<Words(std::int64_t)>& command) {
    std::string csv = fmt::format("{},Time\n", column);
    Curve curve{.name = name, .style = Curve::Style::lines_and_points};
    std::vector<double> times;
    for (const std::int64_t count : counts_or_default(counts)) {
      const std::optional<double> seconds = best_time(command(count));
      if (!seconds) return false;
      times.push_back(*seconds);
      curve.x.push_back(double(count));
      curve.y.push_back(curve.x.front() * times.front() / *seconds);
      run_.say(
          fmt::format("{} {}: {:.2f} s, speed-up {:.2f}", name, count, *seconds, curve.y.back()));
      csv += fmt::format("{},{:.3f}\n", count, *seconds);
      write_file(run_.folder() / (name + ".csv"), csv);
    }
    run_.report(name + "_seconds", times);
    run_.report(name + "_speedup", curve.y.back());
    curves_.push_back(curve);
    run_.draw("speedup.png", [&](const fs::path& png) { draw(png); });
    return true;
  }

  std::int64_t different_ensembles() const { return std::ssize(ensembles_); }

 private:
  std::optional<double> best_time(Words command) {
    const fs::path trial = run_.folder() / "trial";
    command.insert(command.end(), {"--config", run_.folder() / "config.toml", "--out", trial,
                                   "--overwrite", "--no-plots", "--quiet"});
    std::optional<double> best;
    for (std::int64_t i = 0; i < repeats_; ++i) {
      const std::optional<double> seconds = seconds_to_run(command);
      if (!seconds) return std::nullopt;
      best = std::min(*seconds, best.value_or(*seconds));
      ensembles_.insert(hash_of_file(trial / "ensemble.safetensors"));
    }
    return best;
  }

  void draw(const fs::path& png) const {
    double most = 1;
    for (const Curve& curve : curves_) most = std::max(most, curve.x.back());
    std::vector<Curve> curves{{"ideal", {1, most}, {1, most}, Curve::Style::dashes}};
    curves.front().faint = true;
    curves.insert(curves.end(), curves_.begin(), curves_.end());
    plot(png, curves,
         {.title = "Speed-up of the whole run",
          .x_label = "cores in one process, or ranks of one core",
          .y_label = "speed-up"});
  }

  Run& run_;
  std::int64_t repeats_;
  std::vector<Curve> curves_;
  std::set<std::size_t> ensembles_;
};

}  // namespace

std::vector<Flag> Scaling::declare() {
  std::vector<Flag> flags{
      toggle("scaling", asked,
             "Time the run against cores and ranks: cores.csv, ranks.csv and speedup.png"),
      counts_flag("core-counts", core_counts, "[default: 1,2,3,4,8,16... up to --threads]"),
      counts_flag("rank-counts", rank_counts, "Each rank has one core [default: the same]"),
      flag("launcher", launcher, formats::text("COMMAND"),
           "Starts ranks, and gets -n COUNT; 'none' leaves them out"),
      flag("repeats", repeats, formats::integer(1, 1000), "Runs of each; the fastest counts"),
  };
  for (Flag& each : flags) {
    each.group = "Scaling";
    each.saved = false;  // the runs that are timed read the saved flags
  }
  return flags;
}

void Scaling::measure(Run& run) const {
  std::istringstream text(launcher);
  const Words launch(std::istream_iterator<std::string>(text), {});
  if (launch.empty()) fail("--launcher: expected a command, such as mpiexec or srun");
  if (run.ranks().size() > 1) fail("--scaling starts the ranks itself; run it without a launcher");
  const fs::path folder = run.open_folder({"cores.csv", "ranks.csv", "speedup.png"});
  run.protect(folder / "trial" / "config.toml");
  const std::string self = fs::read_symlink("/proc/self/exe");

  Study study(run, repeats);
  const bool found_self = study.time("cores", "Cores", core_counts, [&](std::int64_t count) {
    return Words{self, "--threads", std::to_string(count)};
  });
  if (!found_self) fail("cannot start {}: it is gone", self);

  // Open MPI 4 and 5 count a core's hardware threads as one slot, and would refuse a rank for each.
  ::setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", /*replace=*/0);
  ::setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", /*replace=*/0);
  const auto on_ranks = [&](std::int64_t count) {
    Words command = launch;
    command.insert(command.end(), {"-n", std::to_string(count), self, "--threads", "1"});
    return command;
  };
  if (launcher != "none" && !study.time("ranks", "Ranks", rank_counts, on_ranks)) {
    run.warn(fmt::format("ranks are not measured: there is no {}; see --launcher", launch.front()));
  }
  run.report("different_ensembles", study.different_ensembles());
}

}  // namespace reel::apps
