#include "common/common_flags.h"

namespace reel::apps {
namespace {

Format<std::string> device_name() {
  Format<std::string> format = formats::text("auto|cpu|cuda[:N]");
  format.read = [](std::string_view name) {
    if (name != "auto") Device::parse(name);  // "auto" would start the GPU's driver
    return std::string(name);
  };
  return format;
}

Format<Precision> precision_name() {
  return formats::choice<Precision>(
      {{"float32", Precision::float32}, {"tf32", Precision::tf32}, {"bf16", Precision::bf16}});
}

}  // namespace

std::vector<Flag> CommonFlags::declare(bool for_ranks) {
  std::vector<Flag> flags{
      flag("device", device, device_name(), "Where to compute; auto takes a GPU if there is one"),
      flag("precision", precision, precision_name(),
           "Mixed precision: how far the operands of matrix products may be rounded"),
      flag("threads", threads, formats::integer(1, 1024),
           "CPU threads [default: the cores this process may use]"),
      flag("seed", seed, formats::seed(), "Decides everything that is random"),
      flag("out", out, formats::path("DIR"), "Folder for the results [default: a new one in runs/]")
          .output()
          .unsaved(),
      toggle("overwrite", overwrite,
             "Replace an earlier run's results, once this one has succeeded")
          .unsaved(),
      flag("config", config, formats::path(), "TOML file with these names; flags win").unsaved(),
      list("plugin", plugins, formats::path(),
           "Load layers, losses and more from this library, which is code; it may be repeated"),
      toggle("json", json, "Print the summary as one JSON object").unsaved(),
      toggle("no-plots", no_plots, "Draw no plots"),
      toggle("quiet", quiet, "Show no progress").unsaved(),
  };
  named(flags, "plugin").is_greedy = false;
  if (for_ranks) {
    flags.push_back(flag("stall-limit", stall_limit, formats::duration(),
                         "Under mpiexec: end the job when a rank keeps the others waiting so long")
                        .unsaved());
  }
  return in_group("Common options", flags);
}

}  // namespace reel::apps
