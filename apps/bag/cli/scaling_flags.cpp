#include "bag/cli/scaling_flags.h"

#include <cstdlib>
#include <iterator>
#include <set>
#include <sstream>

#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"
#include "reel/io/digest.h"
#include "reel/sweep/scaling.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Counts = std::vector<std::int64_t>;

// "--core-counts 1,2,4" as well as "--core-counts 1 2 4".
Flag counts_flag(std::string name, Counts& counts, std::string help) {
  Flag flag = list(std::move(name), counts, formats::integer(1, 1024), std::move(help));
  flag.set = [add = flag.set](std::string_view text) {
    for (const std::string_view count : items_of(text)) add(count);
  };
  return flag;
}

// By default 1, 2, 3, 4, 8, 16 and so on, up to all the cores.
Counts counts_or_default(const Counts& given) {
  if (!given.empty()) return given;
  const int cores = Context::current().threads();
  Counts counts{cores};
  for (int count = 1; count < cores; count += count < 4 ? 1 : count) counts.push_back(count);
  return counts;
}

}  // namespace

std::vector<Flag> ScalingFlags::declare() {
  std::vector<Flag> flags{
      toggle("scaling", asked,
             "Time the run against cores and ranks: cores.csv, ranks.csv and speedup.png"),
      counts_flag("core-counts", core_counts, "[default: 1,2,3,4,8,16... up to --threads]"),
      counts_flag("rank-counts", rank_counts, "Each rank has one core [default: the same]"),
      flag("launcher", launcher, formats::text("COMMAND"),
           "Starts ranks, and gets -n COUNT; 'none' leaves them out"),
      flag("repeats", repeats, formats::integer(1, 1000), "Runs of each; the fastest counts"),
  };
  for (Flag& each : flags) each.saved = false;  // the runs that are timed read the saved flags
  return in_group("Scaling", flags);
}

void ScalingFlags::measure(Run& run) const {
  std::istringstream text(launcher);
  Words launch(std::istream_iterator<std::string>(text), {});
  if (launch.empty()) fail("--launcher: expected a command, such as mpiexec or srun");
  if (run.ranks().size() > 1) fail("--scaling starts the ranks itself; run it without a launcher");
  const fs::path folder =
      run.open_folder({"cores.csv", "ranks.csv", "speedup.png", "cores/*", "ranks/*"});

  std::vector<Scaling> scalings;
  std::set<std::string> ensembles;
  const auto time = [&](const std::string& name, const Counts& counts, Words command) {
    command.insert(command.end(), {"--config", run.config_file(), "--out", "{out}", "--json",
                                   "--no-plots", "--quiet"});
    for (const fs::path& plugin : run.common().plugins) {
      command.insert(command.end(), {"--plugin", fs::absolute(plugin)});
    }
    const Scaling& scaling = scalings.emplace_back(
        measure_scaling(name, counts_or_default(counts), {.words = command, .append = false},
                        {folder / name, repeats, !run.common().quiet}));
    write_file(folder / (name + ".csv"), to_csv(scaling));
    run.draw("speedup.png", [&](const fs::path& png) { plot_speedup(png, scalings); });

    std::vector<double> seconds;
    for (const ScalingPoint& point : scaling.points) {
      seconds.push_back(point.seconds);
      ensembles.insert(digest_of_file(point.folder / ensemble_name));
    }
    run.report(name + "_seconds", seconds);
    run.report(name + "_speedup", scaling.points.back().speedup);
  };

  const std::string self = fs::read_symlink("/proc/self/exe");
  time("cores", core_counts, {self, "--threads", "{cores}"});
  if (launcher != "none") {
    // Open MPI 4 and 5 count a core's hardware threads as one slot, and refuse a rank for each.
    ::setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", /*replace=*/0);
    ::setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", /*replace=*/0);
    launch.insert(launch.end(), {"-n", "{ranks}", self, "--threads", "1"});
    time("ranks", rank_counts, launch);
  }
  run.report("different_ensembles", std::ssize(ensembles));
}

}  // namespace reel::apps
