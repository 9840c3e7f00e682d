// The programs among what clusters set up: bindings, launchers' variables and the job scripts.
#include <string>

#include <fmt/format.h>
#include <sched.h>

#include "program.h"
#include "support/mpiexec.h"

namespace reel::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class OnACluster : public Program {
 protected:
  OnACluster() : Program(REEL_TRAIN) {}

  void write_program(const std::string& name, const std::string& script) const {
    folder.write(name, "#!/bin/sh\n" + script + '\n');
    permissions(folder / name, std::filesystem::perms::owner_all);
  }

  const std::string tiny =
      "--model digits-mlp --data fake --steps 2 --device cpu --no-plots --json --overwrite --out o";
};

TEST_F(OnACluster, AnInteractiveStepIsNoLaunch) {
  const Result result = run(tiny,
                            "SLURM_JOB_ID=7 SLURM_JOBID=7 SLURM_STEP_ID=0 SLURM_NODELIST=a "
                            "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_PTY_PORT=4000 "
                            "PMI_SIZE=4 PMI_RANK=0");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, Not(HasSubstr("ranks:")));
}

TEST_F(OnACluster, RanksThatOnlyPmixNamesAreOneJob) {
  if (mpiexec(2).empty()) GTEST_SKIP() << "this build has no MPI";
  const Result two = run(tiny, mpiexec(2) + " env -u OMPI_COMM_WORLD_SIZE");
  EXPECT_EQ(two.status, 0) << two.err;
  EXPECT_THAT(two.err, HasSubstr("ranks: 2"));
  const Result one = run(tiny, mpiexec(1) + " env -u OMPI_COMM_WORLD_SIZE");
  EXPECT_EQ(one.status, 0) << one.err;
}

TEST_F(OnACluster, TheDefaultThreadsAreThoseOfOpenMpsPlaces) {
  const std::string places = fmt::format("OMP_PLACES='{{{}}}'", ::sched_getcpu());
  EXPECT_THAT(run(tiny, "env -u OMP_NUM_THREADS " + places).err, HasSubstr("1 thread"));
}

TEST_F(OnACluster, ASweepsTrialsAreUnbound) {
  write_program("trial", R"(grep Cpus_allowed_list /proc/self/status >cores; env >variables
                            echo '{"loss": 1}')");
  program = "./trial";
  run("");
  const std::string all_cores = folder.read("cores");

  program = REEL_SWEEP;
  const Result result = run("--out o --no-plots --minimize loss --grid x=1 -- ./trial",
                            "OMP_PROC_BIND=true OMP_PLACES=threads");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(folder.read("cores"), all_cores);
  const std::string variables = folder.read("variables");
  EXPECT_THAT(variables, Not(HasSubstr("OMP_PROC_BIND")));
  EXPECT_THAT(variables, HasSubstr("OMPI_MCA_hwloc_base_binding_policy=none"));
  EXPECT_THAT(variables, HasSubstr("PRTE_MCA_hwloc_default_binding_policy=none"));
}

TEST_F(OnACluster, SlurmJobsKeepToTheirCores) {
  write_program("srun", R"(echo "$@")");
  for (const char* script : {"/train.slurm", "/bag.slurm"}) {
    program = REEL_JOBS + std::string(script);
    EXPECT_THAT(run("", "REEL_BIN=. SLURM_JOB_ID=7 SLURM_CPUS_PER_TASK=3").out,
                HasSubstr("--threads 3"));
  }
}

}  // namespace
}  // namespace reel::testing
