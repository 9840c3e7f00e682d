#include "train/parallel_flags.h"

#include "reel/core/fail.h"

namespace reel::apps {

std::vector<Flag> ParallelFlags::declare() {
  const auto strategies = formats::choice<Strategy>(
      {{"allreduce", Strategy::allreduce}, {"parameter-server", Strategy::parameter_server}});
  const std::vector<Flag> flags{
      flag("strategy", strategy, strategies,
           "Where gradients meet: on every rank, or on rank 0, which then computes no batch"),
      toggle("local-batch-norm", local_batch_norm,
             "Batch norm sees each rank's own rows, and not the global batch"),
  };
  return in_group("Under mpiexec (--batch-size is the global batch)", flags);
}

ParallelOptions ParallelFlags::settle(const Run& run) const {
  if (strategy == Strategy::parameter_server && run.ranks().size() < 2) {
    fail("--strategy parameter-server needs two ranks or more, as with mpiexec -n 3; got one");
  }
  return {.ranks = run.ranks(), .strategy = strategy, .global_batch_norm = !local_batch_norm};
}

void ParallelFlags::report(Run& run, const FitResult& result) const {
  const bool several = run.ranks().size() > 1;
  const bool measured = several && result.steps > result.resumed_steps;
  const auto cost = [&](const char* key, auto value) {
    run.report(key, measured ? value : Run::Value());
  };
  run.report("ranks", std::int64_t{run.ranks().size()});
  run.report("strategy", several ? std::string(to_string(strategy)) : Run::Value());
  cost("compute_ms", result.parallel.compute_ms);
  cost("communication_ms", result.parallel.communication_ms);
  cost("waiting_ms", result.parallel.waiting_ms);
  cost("overlap", result.parallel.overlap);
  cost("bytes_sent", result.parallel.bytes_sent);
}

}  // namespace reel::apps
