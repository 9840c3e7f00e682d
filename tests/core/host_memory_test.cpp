#include "reel/core/host_memory.h"

#include <gmock/gmock.h>

#include "support/temp_folder.h"

namespace reel::testing {
namespace {

class FreeMemory : public ::testing::Test {
 protected:
  FreeMemory() {
    write("proc/meminfo", "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable: 8000 kB\n");
  }

  void write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    root_.write(name, text);
  }
  std::int64_t free() const { return free_host_memory(root_.path()); }

 private:
  TempFolder root_;
};

TEST_F(FreeMemory, IsTheMachinesWithoutALimit) {
  EXPECT_EQ(free(), 8000 * 1024);
  write("proc/self/cgroup", "4:memory:/\n0::/\n");
  write("sys/fs/cgroup/memory.max", "max\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(free(), 8000 * 1024);
}

TEST_F(FreeMemory, IsWhatTheTightestParentLeavesInVersion2) {
  write("proc/self/cgroup", "0::/slurm/job:7/step\n");
  write("sys/fs/cgroup/slurm/job:7/step/memory.max", "900000\n");
  write("sys/fs/cgroup/slurm/job:7/step/memory.current", "1000\n");
  write("sys/fs/cgroup/slurm/job:7/memory.max", "1000000\n");
  write("sys/fs/cgroup/slurm/job:7/memory.current", "700000\n");
  write("sys/fs/cgroup/slurm/job:7/memory.stat", "anon 5\ninactive_file 20000\nactive_file 3000\n");
  EXPECT_EQ(free(), 323'000);
  write("sys/fs/cgroup/slurm/job:7/memory.high", "600000\n");
  EXPECT_EQ(free(), 0);
}

TEST_F(FreeMemory, IsTheContainersInVersion1) {
  write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/unseen\n0::/\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "500000\n");
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "400000\n");
  write("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 50000\n");
  EXPECT_EQ(free(), 150'000);
}

}  // namespace
}  // namespace reel::testing
