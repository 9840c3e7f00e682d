#include "reel/core/cores.h"

#include <thread>

#include <gmock/gmock.h>
#include <sched.h>

#include "support/temp_folder.h"

namespace reel::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class CpuQuotas : public ::testing::Test {
 protected:
  void write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories((root / name).parent_path());
    root.write(name, text);
  }
  std::vector<double> cores() const {
    std::vector<double> all;
    for (const CpuQuota& quota : cpu_quotas(root.path())) all.push_back(quota.cores);
    return all;
  }

  TempFolder root;
};

TEST_F(CpuQuotas, AreNoneWithoutALimit) {
  EXPECT_THAT(cores(), IsEmpty());
  write("proc/self/cgroup", "1:cpu:/\n0::/\n");
  write("sys/fs/cgroup/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_THAT(cores(), IsEmpty());
}

TEST_F(CpuQuotas, AreThoseOfAllParentsInVersion2) {
  write("proc/self/cgroup", "0::/jobs/job:7/step\n");
  write("sys/fs/cgroup/jobs/cpu.max", "150000 100000\n");
  write("sys/fs/cgroup/jobs/job:7/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/jobs/job:7/step/cpu.max", "400000 50000\n");
  ASSERT_THAT(cores(), ElementsAre(1.5, 8));
  EXPECT_NE(cpu_quotas(root.path())[0].group, cpu_quotas(root.path())[1].group);
}

TEST_F(CpuQuotas, AreTheContainersInVersion1) {
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("proc/self/cgroup", "6:cpuset:/other\n5:cpu,cpuacct:/docker/unseen\n0::/\n");
  EXPECT_THAT(cores(), ElementsAre(3));

  std::filesystem::create_directory_symlink("cpu,cpuacct", root / "sys/fs/cgroup/cpu");
  write("proc/self/cgroup", "6:cpuset:/\n5:cpuacct,cpu:/\n");
  EXPECT_THAT(cores(), ElementsAre(3));
}

TEST(Cores, AThreadRunsWhereItIsTold) {
  const std::vector<int> all = allowed_cores();
  ASSERT_FALSE(all.empty());
  std::jthread([&] {
    run_on(std::span(all).last(1));
    EXPECT_EQ(::sched_getcpu(), all.back());
  }).join();
  EXPECT_EQ(allowed_cores(), all);
}

}  // namespace
}  // namespace reel::testing
