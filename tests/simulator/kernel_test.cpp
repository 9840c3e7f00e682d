// Correct kernels, then bugs planted in kernels and in their use of memory.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "fixture.h"
#include "simulator/standin/cuda_runtime.h"

namespace reel::sim::samples {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;
using ::testing::Not;

class Kernels : public ::testing::Test, public Gpu {
 public:
  static constexpr int rows = 37;
  static constexpr int columns = 301;
  static constexpr int size = rows * columns;

  template <class T = float>
  bool softmax_is_right(Bug bug, double tolerance = 1e-5) {
    const std::vector<T> x = pattern<T>(size);
    T* y = allocate<T>(size);
    ok(softmax(stream, upload(x), y, rows, columns, bug));
    const std::vector<T> result = download(y, size);
    bool right = true;
    for (int start = 0; start < size; start += columns) {
      double sum = 0;
      for (int i = start; i < start + columns; ++i) sum += std::exp(double{x[i]});
      for (int i = start; i < start + columns; ++i) {
        right = right && std::abs(result[i] * sum / std::exp(double{x[i]}) - 1) < tolerance;
      }
    }
    return right;
  }

  bool transpose_is_right(Bug bug) {
    const std::vector<float> x = pattern(size);
    std::vector<float> expected(size);
    for (int i = 0; i < size; ++i) expected[i % columns * rows + i / columns] = x[i];
    float* y = allocate(size);
    ok(transpose(stream, upload(x), y, rows, columns, bug));
    return download(y, size) == expected;
  }

  bool count_is_right(Bug bug, int blocks = 3) {
    const std::vector<float> x = pattern(size);
    int* count = upload<int>({0});
    ok(count_positive(stream, upload(x), size, count, blocks, bug));
    return read(count) == std::ranges::count_if(x, [](float value) { return value > 0; });
  }

  bool reversal_is_right(Bug bug) {
    std::vector<std::uint8_t> bytes(32);
    std::iota(bytes.rbegin(), bytes.rend(), 0);
    std::uint8_t* data = upload(bytes);
    ok(reverse_bytes(stream, data, bug));
    std::ranges::reverse(bytes);
    return download(data, 32) == bytes;
  }

  void scale_and_wait(const float* x, float* y, int n) {
    ok(scale(stream, x, y, n, 2));
    wait();
  }

  void copy_four_and_wait(const float* from) {
    ok(copy_four(stream, from, allocate(4)));
    wait();
  }
};

TEST_F(Kernels, CorrectOnesPass) {
  EXPECT_TRUE(softmax_is_right<float>(Bug::none));
  EXPECT_TRUE(softmax_is_right<double>(Bug::none, 1e-13));
  EXPECT_TRUE(transpose_is_right(Bug::none));
  EXPECT_TRUE(count_is_right(Bug::none));
  EXPECT_TRUE(reversal_is_right(Bug::none));
}

TEST_F(Kernels, ShufflesVotesAndAtomics) {
  auto* results = allocate<Exchanges>(64);
  auto* extremes = upload<Extremes>({{}});
  ok(exchange(stream, results, extremes));
  int thread = 0;
  for (const Exchanges& result : download(results, 64)) {
    EXPECT_THAT(result, ::testing::FieldsAre(thread % 32 < 3 ? thread : thread - 3,
                                             thread % 8 < 5 ? thread + 3 : thread, thread ^ 5,
                                             thread / 16 * 16 + 2, 0x11111111u, 40));
    ++thread;
  }
  EXPECT_THAT(read(extremes), ::testing::FieldsAre(-53, 1u, 63ull << 40));
}

TEST_F(Kernels, ParametersUpToTheLimit) {
  static_assert(parameter_bytes<char, double, int>() == 20);
  static_assert(parameter_bytes<int*, int[8189]>() == max_parameter_bytes);
  static_assert(parameter_bytes<int[8189], int*>() > max_parameter_bytes);
  int* last = allocate<int>(1);
  ok(last_of_largest_table(stream, last));
  EXPECT_EQ(read(last), 8188);
}

TEST_F(Kernels, ReachPinnedMemoryAndStoredPointers) {
  float* pinned = allocate_pinned(1);
  ok(follow(stream, upload<const float*>({upload({7})}), pinned));
  wait();
  EXPECT_EQ(*pinned, 7);
}

TEST_F(Kernels, AreKnownByName) {
  ASSERT_TRUE(softmax_is_right<double>(Bug::none));
  const char* name =
      "reel::sim::samples::softmax_kernel<double>(double const*, double*, int, "
      "reel::sim::samples::Bug)";
  EXPECT_THAT(kernels_run(), Contains(name));
  EXPECT_THAT(kernels_not_run(), Not(Contains(name)));
  EXPECT_THAT(kernels_not_run(), Contains("reel::sim::samples::idle_kernel()"));
  EXPECT_EQ(kernels_run().size() + kernels_not_run().size(), 14);
}

TEST_F(Kernels, BadLaunchShapesAreRefused) {
  const auto launch = [&](dim3 blocks, dim3 threads) {
    return scale(stream, nullptr, nullptr, 0, 1, blocks, threads);
  };
  EXPECT_EQ(launch(1, 1024), cudaSuccess);
  EXPECT_THAT((std::vector{launch(1, 2048), launch(1, {64, 32}), launch(1, {1, 1, 65}),
                           launch(0, 32), launch({1, 65536}, 32)}),
              Each(cudaErrorInvalidConfiguration));
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidConfiguration);
}

// Bugs that every mode diagnoses.

TEST_F(Kernels, BarrierInBranch) {
  // The threads that skip the barrier may run into its consequences first.
  const char* diagnosis =
      mode() == Mode::tsan
          ? "__syncthreads.*transpose_kernel"
          : "kernels.cu:[0-9]+ is not reached by the whole block.*transpose_kernel";
  EXPECT_DEATH(transpose_is_right(Bug::barrier_in_branch), diagnosis);
}

TEST_F(Kernels, ShuffleInBranch) {
  EXPECT_DEATH(softmax_is_right(Bug::shuffle_in_branch), "names a lane that never arrives");
}

TEST_F(Kernels, WriteJustPastAllocation) {
  const char* diagnosis = "scale_kernel.* wrote outside a device allocation";
  if (mode() == Mode::asan) diagnosis = "AddressSanitizer: use-after-poison";
  if (mode() == Mode::tsan) diagnosis = "access outside a device allocation";
  EXPECT_DEATH(scale_and_wait(allocate(101), allocate(100), 101), diagnosis);
}

TEST_F(Kernels, WriteFarPastAllocation) {
  EXPECT_DEATH(scale_and_wait(allocate(2000), allocate(1024), 2000),
               "access outside a device allocation");
}

TEST_F(Kernels, HostPointerAsArgument) {
  const float on_host = 1;
  EXPECT_DEATH(scale_and_wait(&on_host, allocate(1), 1),
               "argument 1 of .*scale_kernel.* is not in device memory");
}

TEST_F(Kernels, FreedMemory) {
  float* freed = nullptr;
  ok(cudaMalloc(&freed, 16));
  ok(cudaFree(freed));
  EXPECT_DEATH(scale_and_wait(freed, allocate(1), 1), "argument 1 of .* is in freed device memory");
  EXPECT_DEATH(copy_four_and_wait(freed), "access to freed device memory");
  EXPECT_DEATH(cudaFree(freed), "not the start of a live device allocation");
}

TEST_F(Kernels, HostReadsDeviceMemory) {
  const volatile float* data = upload({1});
  EXPECT_DEATH(std::exit(*data), "the host touched device memory");
}

TEST_F(Kernels, OtherCrashesAreLeftAlone) {
  const volatile float* volatile nowhere = nullptr;
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the crash is the test
  EXPECT_DEATH(std::exit(*nowhere), Not(::testing::HasSubstr("CUDA simulator")));
}

TEST_F(Kernels, UnsetGlobalMemoryIsNan) {
  EXPECT_THAT(download(allocate(2), 2), ElementsAre(IsNan(), IsNan()));
  EXPECT_THAT(read(allocate<double>(1)), IsNan());
}

// Bugs that give a wrong result, and that the access checker names.

class WrongResult : public Kernels {
  void SetUp() override {
    if (mode() == Mode::tsan) GTEST_SKIP();
  }
};

TEST_F(WrongResult, MissingBarriers) {
  EXPECT_FALSE(transpose_is_right(Bug::no_barrier_before_read));
  EXPECT_FALSE(softmax_is_right(Bug::no_barrier_before_read));
  EXPECT_FALSE(softmax_is_right(Bug::no_barrier_before_reuse));
}

TEST_F(WrongResult, UnsetSharedMemory) {
  EXPECT_FALSE(count_is_right(Bug::shared_not_set, 1));
  EXPECT_FALSE(count_is_right(Bug::shared_not_set, 3));
}

TEST_F(WrongResult, MissingBarrierAfterThreadZeroShowsOnlyInReverse) {
  const auto exit_with_verdict = [&](Order order) {
    set_order(order);
    std::_Exit(count_is_right(Bug::no_barrier_before_read));
  };
  EXPECT_EXIT(exit_with_verdict(Order::forward), ::testing::ExitedWithCode(true), "");
  EXPECT_EXIT(exit_with_verdict(Order::reversed), ::testing::ExitedWithCode(false), "");
}

class Tsan : public Kernels {
  void SetUp() override {
    if (mode() != Mode::tsan) GTEST_SKIP();
  }
};

TEST_F(Tsan, MissingBarrierBeforeRead) {
  const char* diagnosis = "shared memory that the block has not set yet|race in shared memory";
  EXPECT_DEATH(transpose_is_right(Bug::no_barrier_before_read), diagnosis);
  EXPECT_DEATH(softmax_is_right(Bug::no_barrier_before_read), diagnosis);
  EXPECT_DEATH(count_is_right(Bug::no_barrier_before_read), diagnosis);
}

TEST_F(Tsan, MissingBarrierBeforeReuse) {
  EXPECT_DEATH(softmax_is_right(Bug::no_barrier_before_reuse),
               "race in shared memory: write after read by thread [0-9]+ of the same block");
}

TEST_F(Tsan, MissingWarpBarrier) {
  EXPECT_DEATH(reversal_is_right(Bug::no_warp_barrier), "race in shared memory: read after write");
}

TEST_F(Tsan, MissingAtomicInBlock) {
  EXPECT_DEATH(count_is_right(Bug::no_atomic_in_block), "race in shared memory.* the same block");
}

TEST_F(Tsan, RaceAcrossBlocks) {
  EXPECT_DEATH(count_is_right(Bug::no_atomic_across_blocks),
               "race in global memory.* of another block.*count_kernel.*kernels.cu:[0-9]+");
}

TEST_F(Tsan, UnsetSharedMemory) {
  EXPECT_DEATH(count_is_right(Bug::shared_not_set, 1), "shared memory that the block has not set");
}

TEST_F(Tsan, HostPointerInStruct) {
  const std::vector<float> on_heap(4);
  alignas(16) const float on_stack[4] = {};
  EXPECT_DEATH(copy_four_and_wait(on_heap.data()), "access to host memory");
  EXPECT_DEATH(copy_four_and_wait(on_stack), "access to host memory");
}

// Bugs for AddressSanitizer and UndefinedBehaviorSanitizer.

class Asan : public Kernels {
  void SetUp() override {
    if (mode() != Mode::asan) GTEST_SKIP();
  }
};

TEST_F(Asan, ReadJustPastAllocation) {
  EXPECT_DEATH(scale_and_wait(allocate(100), allocate(101), 101),
               "use-after-poison.*READ of size 4");
}

TEST_F(Asan, WritePastSharedArray) {
  EXPECT_DEATH(transpose_is_right(Bug::past_shared_array), "index 3[0-9] out of bounds");
}

TEST_F(Asan, MisalignedVectorLoad) {
  EXPECT_DEATH(copy_four_and_wait(allocate(8) + 1), "misaligned address");
}

TEST_F(Asan, HostBufferFreedBeforeItsCopy) {
  const auto free_too_early = [&] {
    {
      std::vector<float> host(4);
      ok(cudaMemcpyAsync(host.data(), allocate(4), 16, cudaMemcpyDeviceToHost, stream));
    }
    wait();
  };
  EXPECT_DEATH(free_too_early(), "heap-use-after-free");
}

}  // namespace
}  // namespace reel::sim::samples
