// The tests of Together run alone and under mpiexec. Those of Ending start this program again
// under mpiexec, to play one of the disabled scenes, and read how the job ended.
#include "reel/distributed/ranks.h"

#include <csignal>
#include <cstdlib>
#include <numeric>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reel/distributed/mpi.h"
#include "reel/nn/description.h"
#include "reel/report/graph.h"

#include "mpi/machine.h"
#include "support/errors.h"
#include "support/mpiexec.h"
#include "support/temp_folder.h"

namespace reel {
namespace {

using namespace std::chrono_literals;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::HasSubstr;

TEST(Together, CollectivesGiveAllRanksTheSameResult) {
  const Ranks ranks = Ranks::world();
  const int size = ranks.size();
  EXPECT_EQ(size, mpi::launched_processes());
  EXPECT_EQ(ranks.local_size(), size);
  EXPECT_EQ(ranks.local_rank(), ranks.rank());
  EXPECT_EQ(ranks.sum(ranks.rank() + 1), size * (size + 1) / 2);
  EXPECT_EQ(ranks.min(10 - ranks.rank()), 11 - size);
  EXPECT_TRUE(ranks.any(ranks.rank() == size - 1));
  EXPECT_FALSE(ranks.any(false));
  EXPECT_EQ(ranks.broadcast(std::string(ranks.rank(), 'x'), size - 1), std::string(size - 1, 'x'));
  const std::vector<std::string> all = ranks.gather(std::string(ranks.rank(), '\0'));
  for (int rank = 0; rank < size; ++rank) EXPECT_EQ(all.at(rank), std::string(rank, '\0'));
  EXPECT_THAT([&] { ranks.broadcast("", size); }, fails_with("there is no rank"));
}

TEST(Together, ReductionsWorkInPlace) {
  const Ranks ranks = Ranks::world();
  std::vector<float> everywhere(100'003, 1);
  mpi::allreduce(ranks, mpi::buffer(std::span(everywhere))).wait();
  EXPECT_EQ(std::ranges::count(everywhere, ranks.size()), std::ssize(everywhere));
}

TEST(Together, MessagesOfUnknownSizeReachAnotherThread) {
  const Ranks ranks = Ranks::world();
  if (ranks.rank() > 0) {
    const std::string text(50'000 * ranks.rank(), 'x');
    mpi::send(ranks, std::as_bytes(std::span(text)), 0, 7).wait();
    std::byte never[1];
    const mpi::Request withdrawn = mpi::receive(ranks, never, 0, 8);
  }
  int missing = ranks.rank() == 0 ? ranks.size() - 1 : 0;
  const std::jthread reader([&] {
    mpi::wait_until([&] {
      if (const auto message = mpi::try_receive(ranks, 7)) {
        EXPECT_EQ(message->bytes, std::string(50'000 * message->from, 'x'));
        --missing;
      }
      return missing == 0;
    });
  });
  ranks.barrier();
}

TEST(Together, APartIsAGroupOfItsOwn) {
  const Ranks ranks = Ranks::world();
  const Ranks part = mpi::split(ranks, ranks.rank() == 0 ? 0 : 1);
  EXPECT_EQ(part.sum(1), ranks.rank() == 0 ? 1 : ranks.size() - 1);
  EXPECT_EQ(part.rank(), std::max(ranks.rank() - 1, 0));
  EXPECT_EQ(part.threads(), ranks.threads());
}

TEST(Together, EveryRankLearnsOfADifference) {
  const Ranks ranks = Ranks::world();
  std::map<std::string, std::string> settings{{"lr", "0.1"}, {"3:odd", ""}};
  ranks.require_same(settings);
  if (ranks.size() == 1) return;
  if (ranks.rank() == 1) settings = {{"lr", "0.2"}, {"3:odd", ""}, {"seed", "1"}};
  EXPECT_THAT([&] { ranks.require_same(settings); },
              fails_with("lr is 0.1 on rank 0 but 0.2 on rank 1; seed is not given on rank 0"));
}

std::vector<int> threads_of(const std::vector<mpi::Allocation>& allocations) {
  std::vector<int> threads(allocations.size());
  for (int rank = 0; rank < std::ssize(allocations); ++rank) {
    threads[rank] = mpi::place_of(rank, allocations).threads;
  }
  return threads;
}

TEST(Machine, CoresAreSharedWhateverTheBinding) {
  const auto allocation = [](const char* machine, int first, int count,
                             const std::vector<CpuQuota>& quotas = {}) {
    std::vector<int> cores(count);
    std::iota(cores.begin(), cores.end(), first);
    return mpi::Allocation::decode(mpi::Allocation{machine, cores, quotas}.encode());
  };
  const mpi::Allocation whole = allocation("a", 0, 12);
  EXPECT_THAT(threads_of(std::vector(6, whole)), ::testing::Each(2));
  EXPECT_THAT(threads_of(std::vector(13, whole)), ::testing::Each(1));
  EXPECT_THAT(threads_of({allocation("a", 0, 1), allocation("a", 1, 1)}), ElementsAre(1, 1));
  EXPECT_THAT(threads_of({allocation("a", 0, 6), allocation("a", 6, 6), allocation("a", 0, 6)}),
              ElementsAre(3, 6, 3));
  const auto in = [&](const std::vector<CpuQuota>& groups) {
    return allocation("a", 0, 64, groups);
  };
  EXPECT_THAT(threads_of({in({{1, 8}}), in({{1, 8}})}), ElementsAre(4, 4));
  EXPECT_THAT(threads_of({in({{1, 8}}), in({{2, 6}})}), ElementsAre(8, 6));  // two containers
  EXPECT_THAT(threads_of({in({{1, 10}, {2, 8}}), in({{1, 10}, {3, 2}})}), ElementsAre(5, 2));

  const std::vector<mpi::Allocation> mixed{whole, allocation("b", 0, 12), whole};
  EXPECT_THAT(threads_of(mixed), ElementsAre(6, 12, 6));
  EXPECT_EQ(mpi::place_of(2, mixed).local_rank, 1);
  EXPECT_EQ(mpi::place_of(1, mixed).local_size, 1);
}

// The layer and the rows of each replica's input, and the layers whose gradients meet.
std::vector<std::string> outline(std::int64_t rows, int ranks, Strategy strategy) {
  const nn::Model model = nn::build_model({"linear(4) batchnorm relu linear(2)", {5}});
  const Graph graph(model, Tensor::empty({rows, 5}), ranks, strategy);
  std::vector<std::string> lines;
  for (const Graph::Node& node : graph.nodes()) {
    if (node.name == "input") lines.push_back(fmt::format("{}: {}", node.layer, node.shape[0]));
    if (node.name != "average_gradients") continue;
    EXPECT_EQ(node.shape, Shape{model.parameter_count()});
    lines.push_back(node.layer + " <-");
    for (const std::int64_t input : node.inputs) lines.back() += ' ' + graph.nodes()[input].layer;
  }
  return lines;
}

TEST(ReplicaGraph, ShowsEachRanksRowsAndWhereGradientsMeet) {
  EXPECT_THAT(outline(7, 1, Strategy::allreduce), ElementsAre(": 7"));
  EXPECT_THAT(outline(7, 2, Strategy::allreduce),
              ElementsAre("rank_0: 4", "rank_1: 3", "allreduce <- rank_0 rank_1"));
  EXPECT_THAT(
      outline(2, 4, Strategy::parameter_server),
      ElementsAre("rank_1: 1", "rank_2: 1", "rank_3: 0", "server_rank_0 <- rank_1 rank_2 rank_3"));
  EXPECT_THAT(outline(512, 256, Strategy::allreduce).back(),
              ::testing::EndsWith("rank_7 ranks_8_to_255"));
}

// Rank 1 acts while the others wait for it.
void play(const std::function<void(const Ranks&)>& act, double stall_seconds = 60) {
  Ranks::world().barrier();
  const Ranks ranks = Ranks::world({.stall_seconds = stall_seconds});
  if (ranks.rank() == 1) act(ranks);
  ranks.barrier();
  Ranks::world();
}

TEST(DISABLED_Scene, Exit) {
  play([](const Ranks&) { std::exit(3); });
}
TEST(DISABLED_Scene, Leave) {
  play([](const Ranks&) { std::exit(0); }, 0.2);
}
TEST(DISABLED_Scene, Stall) {
  play([](const Ranks&) { ::pause(); }, 0.2);
}
TEST(DISABLED_Scene, Work) {
  const auto work = [](const Ranks&) {
    const mpi::KeepAlive alive;
    std::this_thread::sleep_for(1200ms);
  };
  play(work, 0.4);
}
TEST(DISABLED_Scene, ThrowInMidTransfer) {
  play([](const Ranks& ranks) {
    try {
      const std::vector<std::byte> bytes(1 << 20);
      const mpi::Request request = mpi::send(ranks, bytes, 0, 0);
      throw Error("no luck");
    } catch (const Error& error) {
      ranks.abort(error.what());
    }
  });
}
TEST(DISABLED_Scene, Nothing) { Ranks::world(); }

class Ending : public ::testing::Test {
 protected:
  // The exit status; what was printed is in `output`.
  int run(const std::string& scene, const std::string& launcher = testing::mpiexec(3)) {
    const testing::TempFolder folder;
    const std::string command = fmt::format(
        "{} '{}' --gtest_also_run_disabled_tests --gtest_filter=DISABLED_Scene.{} >'{}' 2>&1",
        launcher, std::filesystem::read_symlink("/proc/self/exe").string(), scene,
        (folder / "output").string());
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    output = folder.read("output");
    return WEXITSTATUS(status);
  }
  void SetUp() override {
    if (testing::mpiexec(3).empty()) GTEST_SKIP() << "this build has no MPI";
  }

  std::string output;
};

TEST_F(Ending, AFailingExitEndsTheJobWithItsStatus) {
  EXPECT_EQ(run("Exit"), 3);
  EXPECT_THAT(output, ContainsRegex("rank 1 on [^ ]+ failed: the program ended with status 3"));
}

TEST_F(Ending, AnErrorInMidTransferIsHeard) {
  EXPECT_EQ(run("ThrowInMidTransfer"), 1);
  EXPECT_THAT(output, ContainsRegex("rank 1 on [^ ]+ failed: no luck"));
}

TEST_F(Ending, TheRankThatStallsIsNamed) {
  EXPECT_EQ(run("Stall"), 1);
  EXPECT_THAT(output, ContainsRegex(": rank 1 on [^ ]+ stalled"));
}

TEST_F(Ending, TheRankThatLeavesEarlyIsNamed) {
  EXPECT_EQ(run("Leave"), 1);
  EXPECT_THAT(output, ContainsRegex(": rank 1 on [^ ]+ left the job"));
}

TEST_F(Ending, WorkThatGivesSignsOfLifeIsNoStall) { EXPECT_EQ(run("Work"), 0) << output; }

class Launcher : public Ending {
  void SetUp() override {}  // a build without MPI must refuse them too
};

TEST_F(Launcher, CopiesThatMpiDoesNotConnectAreRefused) {
  const std::string foreign =
      "PMI_SIZE=4 OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 "
      "OMPI_MCA_btl=self ASAN_OPTIONS=detect_leaks=0";
  EXPECT_EQ(run("Nothing", foreign), 1);
  EXPECT_THAT(output, HasSubstr("a launcher started 4 processes, but"));
  EXPECT_EQ(run("Nothing", "REEL_ALONE=1 " + foreign), 0);
}

}  // namespace
}  // namespace reel
