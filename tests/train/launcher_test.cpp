#include "mpi/launcher.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

namespace reel::mpi {
namespace {

using Variables = std::map<std::string, std::string>;

// The newer ones win.
Variables operator+(Variables inherited, Variables newer) {
  newer.merge(inherited);
  return newer;
}

// "4", or for at least so many, "4+".
std::string launch_with(const Variables& variables) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back((name + '=').append(value));
  std::vector<char*> pointers(entries.size() + 1);
  std::ranges::transform(entries, pointers.begin(), [](std::string& text) { return text.data(); });
  char** const before = std::exchange(environ, pointers.data());
  const Launch launch = find_launch();
  environ = before;
  return std::to_string(launch.processes) + (launch.is_exact ? "" : "+");
}

class FindLaunch : public ::testing::Test {
 protected:
  ~FindLaunch() override { ::close(socket); }

  static Variables pmix(const std::string& job, int rank = 0) {
    return {{"PMIX_NAMESPACE", job}, {"PMIX_RANK", std::to_string(rank)}};
  }
  static Variables pmi(int descriptor) {
    return {{"PMI_SIZE", "4"}, {"PMI_RANK", "0"}, {"PMI_FD", std::to_string(descriptor)}};
  }

  const int socket = ::socket(AF_UNIX, SOCK_STREAM, 0);
  const int closed = 999;
  const Variables task{{"SLURM_JOB_ID", "7"},
                       {"SLURM_STEP_NUM_TASKS", "4"},
                       {"SLURM_PROCID", "0"},
                       {"SLURM_TASK_PID", std::to_string(::getpid())}};
  const Variables shell = task + Variables{{"SLURM_PTY_PORT", "4000"}, {"SLURM_TASK_PID", "-1"}};
  const Variables submitted{{"SLURM_JOB_ID", "8"}, {"SLURM_TASK_PID", std::to_string(::getpid())}};
};

TEST_F(FindLaunch, CountsTheRanksOfEachLauncher) {
  EXPECT_EQ(launch_with({}), "1");
  EXPECT_EQ(launch_with(pmix("1234") + Variables{{"OMPI_COMM_WORLD_SIZE", "3"}}), "3");
  EXPECT_EQ(launch_with(pmi(socket)), "4");
  EXPECT_EQ(launch_with(pmix("prterun-host-1@1")), "1+");
  EXPECT_EQ(launch_with(pmix("prterun-host-1@1", 2)), "3+");
  EXPECT_EQ(launch_with(task), "4");
  EXPECT_EQ(launch_with(task + pmi(socket)), "4");
  EXPECT_EQ(launch_with(task + pmix("slurm.pmix.7.0")), "4");
}

TEST_F(FindLaunch, InheritedVariablesAreNoLaunch) {
  EXPECT_EQ(launch_with(pmix("1234") + Variables{{"OMPI_MCA_ess", "singleton"}}), "1");
  for (const Variables& connection : {Variables(), pmi(socket), pmix("slurm.pmix.7.0")}) {
    EXPECT_EQ(launch_with(shell + connection), "1");
  }
  for (const Variables& connection : {Variables(), pmi(closed), pmix("slurm.pmix.7.0")}) {
    EXPECT_EQ(launch_with(shell + connection + submitted), "1");
  }
}

TEST_F(FindLaunch, ALauncherWithinAnInteractiveShellStartsAJob) {
  const Variables inherited = shell + pmix("slurm.pmix.7.0");
  EXPECT_EQ(launch_with(inherited + task + pmix("slurm.pmix.7.1")), "4");
  EXPECT_EQ(launch_with(inherited + submitted + pmix("slurm.pmix.8.0")), "4");
  EXPECT_EQ(launch_with(inherited + Variables{{"SLURM_PROCID", "1"}}), "4");
  EXPECT_EQ(launch_with(inherited + Variables{{"OMPI_COMM_WORLD_SIZE", "2"}}), "2");
  EXPECT_EQ(launch_with(inherited + Variables{{"PMI_SIZE", "2"}, {"MPI_LOCALNRANKS", "2"}}), "2");
  EXPECT_EQ(launch_with(inherited + pmix("prterun-host-1@1")), "1+");
}

}  // namespace
}  // namespace reel::mpi
