#include "mpi/launcher.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reel/distributed/mpi.h"

namespace reel::mpi {
namespace {

constexpr std::string_view slurm_namespace = "slurm.pmix.";  // then "JOB.STEP"

std::string_view text_of(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? "" : text;
}

std::optional<int> number_of(const char* variable) {
  const std::string_view text = text_of(variable);
  if (text.empty()) return std::nullopt;
  return static_cast<int>(std::strtol(std::getenv(variable), nullptr, 10));
}

Launch exactly(int processes) { return {std::max(processes, 1)}; }

// False for a process that is gone.
bool runs_without_terminal(int pid) {
  std::string stat;  // "PID (NAME) STATE PARENT GROUP SESSION TERMINAL", and NAME may hold anything
  if (!std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), stat)) return false;
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string field;
  for (int i = 0; i < 5; ++i) fields >> field;
  return field == "0";
}

bool is_socket(int descriptor) {
  struct stat status{};
  return ::fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode);
}

// A shell under `srun --pty` is the first task of a step, and passes that step's variables on: to
// its commands, to the jobs that it submits, and to their own steps, which replace only some.
bool is_task_of_srun() {
  if (number_of("SLURM_PROCID") > 0) return true;

  const bool has_pmix = number_of("PMIX_RANK").has_value();
  const bool has_pmi = number_of("PMI_SIZE").has_value();
  const std::string this_job = fmt::format("{}{}.", slurm_namespace, text_of("SLURM_JOB_ID"));
  const std::optional<int> pmi_socket = number_of("PMI_FD");
  const bool can_connect = (has_pmix && text_of("PMIX_NAMESPACE").starts_with(this_job)) ||
                           (has_pmi && (!pmi_socket || is_socket(*pmi_socket)));

  const std::optional<int> task = number_of("SLURM_TASK_PID");
  if (number_of("SLURM_PTY_PORT")) {
    // An interactive shell has a terminal, and gives each command a process group of its own.
    return can_connect && task && (::getpgid(*task) == ::getpgrp() || runs_without_terminal(*task));
  }
  return has_pmix || has_pmi ? can_connect : task.has_value();  // PMI-1 sets no variable
}

}  // namespace

// The innermost launcher first: mpiexec starts its daemons with srun. SLURM_NTASKS is no sign,
// since a batch script has it too.
Launch find_launch() {
  if (!text_of("REEL_ALONE").empty()) return {};
  if (const auto size = number_of("OMPI_COMM_WORLD_SIZE")) return exactly(*size);

  const std::optional<int> pmi_size = number_of("PMI_SIZE");
  const std::optional<int> srun_size = number_of("SLURM_STEP_NUM_TASKS");
  const bool is_under_hydra = number_of("MPI_LOCALNRANKS").has_value();  // MPICH's and Intel's
  if (pmi_size && is_under_hydra) return exactly(*pmi_size);

  const std::string_view job = text_of("PMIX_NAMESPACE");
  const std::optional<int> pmix_rank = number_of("PMIX_RANK");
  if (pmix_rank && !job.empty() && !job.starts_with(slurm_namespace)) {
    // Open MPI 4 sets the same variables in a process that starts it without a launcher.
    if (text_of("OMPI_MCA_ess") == "singleton") return {};
    return {.processes = *pmix_rank + 1, .is_exact = false};
  }
  if (!srun_size) return exactly(pmi_size.value_or(1));
  if (!is_task_of_srun()) return {};
  return exactly(pmix_rank ? *srun_size : pmi_size.value_or(*srun_size));
}

int launched_processes() { return find_launch().processes; }

}  // namespace reel::mpi
