// Memory, streams, events, graphs and host threads: correct use, and planted bugs.

#include <cstdlib>
#include <thread>

#include "fixture.h"

namespace reel::sim::samples {
namespace {

using ::testing::Each;
using ::testing::FieldsAre;
using ::testing::IsNan;

class Runtime : public ::testing::Test, public Gpu {
 public:
  void copy(float* to, const float* from, cudaMemcpyKind kind, int count = 1) {
    ok(cudaMemcpyAsync(to, from, count * sizeof(float), kind, stream));
  }

  static void multiply(cudaStream_t on, const float* x, float* y, float factor) {
    ok(scale(on, x, y, 1, factor, 1, 32));
  }

  /// Captures `body`, and returns what ending the capture returns.
  template <class Body>
  cudaError_t capture(Body body, cudaStreamCaptureMode mode = cudaStreamCaptureModeThreadLocal) {
    ok(cudaStreamBeginCapture(stream, mode));
    body();
    cudaGraph_t graph = nullptr;
    if (const cudaError_t error = cudaStreamEndCapture(stream, &graph)) return error;
    ok(cudaGraphInstantiate(&executable, graph, 0));
    return cudaGraphDestroy(graph);
  }

  float* three = upload({3});
  float* result = allocate(1);
  float* host = allocate_pinned(1);
  cudaStream_t other = new_stream();
  cudaEvent_t event = new_event();
  cudaGraphExec_t executable = nullptr;
};

TEST_F(Runtime, DescribesOneDevice) {
  int count = 0;
  cudaDeviceProp properties{};
  ok(cudaGetDeviceCount(&count));
  ok(cudaGetDeviceProperties(&properties, 0));
  EXPECT_EQ(count, 1);
  EXPECT_STREQ(properties.name, "Simulated GPU");
  EXPECT_STREQ(cudaGetErrorName(cudaSetDevice(1)), "cudaErrorInvalidDevice");
}

TEST_F(Runtime, OutOfMemoryStaysInTheErrorSlot) {
  const std::int64_t old_capacity = set_memory_capacity(1000);
  std::size_t available = 0;
  std::size_t total = 0;
  ok(cudaMemGetInfo(&available, &total));
  EXPECT_EQ(total, 1000);
  EXPECT_EQ(available, 992);
  void* block = nullptr;
  EXPECT_EQ(cudaMalloc(&block, available + 1), cudaErrorMemoryAllocation);
  allocate<char>(available);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  set_memory_capacity(old_capacity);
}

TEST_F(Runtime, CountsWhatTheHostDoes) {
  const Counts before = counts();
  float* copied = allocate(1);
  multiply(stream, three, result, 2);
  copy(copied, result, cudaMemcpyDeviceToDevice);
  EXPECT_EQ(read(copied), 6);
  EXPECT_THAT(counts() - before, FieldsAre(1, 0, 0, 1, 1, 1, 2));
}

TEST_F(Runtime, OutlastsItsQuarantineOfFreedMemory) {
  for (int i = 0; i < 5000; ++i) {
    void* block = nullptr;
    ok(cudaMalloc(&block, 100));
    ok(cudaMemsetAsync(block, 0, 100, stream));
    ok(cudaFree(block));
  }
  EXPECT_EQ(read(three), 3);
}

TEST_F(Runtime, BadCopies) {
  EXPECT_DEATH(copy(host, three, cudaMemcpyHostToDevice), "destination .* is not in device memory");
  EXPECT_DEATH(copy(result, three, cudaMemcpyHostToDevice), "source .* should be host memory");
  EXPECT_DEATH(copy(result, host, cudaMemcpyHostToDevice, 2), "outside its device allocation");
  EXPECT_DEATH(copy(host, allocate(2), cudaMemcpyDeviceToHost, 2), "outside its pinned allocation");
  EXPECT_DEATH(copy(three, three, cudaMemcpyDeviceToDevice), "overlaps itself");
  EXPECT_DEATH(cudaMemsetAsync(result, 0, 5, stream), "memset .* outside its device allocation");
}

// Streams and events.

TEST_F(Runtime, MissingWaitLeavesTheOldValue) {
  copy(host, three, cudaMemcpyDeviceToHost);
  ok(cudaStreamSynchronize(other));
  EXPECT_THAT(*host, IsNan());
  wait();
  EXPECT_EQ(*host, 3);
}

TEST_F(Runtime, StagingBufferReusedTooEarly) {
  *host = 1;
  ok(cudaEventRecord(event, stream));  // the bug: this belongs after the copy
  copy(result, host, cudaMemcpyHostToDevice);
  ok(cudaEventSynchronize(event));
  EXPECT_DEATH((*host = 2, wait()), "the host changed the source of a copy");
}

TEST_F(Runtime, StagingBufferReusedAfterItsEvent) {
  *host = 1;
  copy(result, host, cudaMemcpyHostToDevice);
  ok(cudaEventRecord(event, stream));
  ok(cudaEventSynchronize(event));
  *host = 2;
  EXPECT_EQ(read(result), 1);
}

TEST_F(Runtime, RoundTripThroughTheHostNeedsNoWait) {
  copy(host, three, cudaMemcpyDeviceToHost);
  copy(result, host, cudaMemcpyHostToDevice);
  EXPECT_EQ(read(result), 3);
}

TEST_F(Runtime, OnlyAnEventOrdersTwoStreams) {
  multiply(other, three, result, 2);
  ok(cudaEventRecord(event, other));
  EXPECT_THAT(read(result), IsNan());

  multiply(other, three, result, 5);
  ok(cudaStreamWaitEvent(stream, event, 0));
  ok(cudaEventRecord(event, other));  // too late for that wait
  EXPECT_EQ(read(result), 6);
}

TEST_F(Runtime, WaitBeforeRecordOrdersNothing) {
  ok(cudaStreamWaitEvent(stream, event, 0));
  multiply(other, three, result, 2);
  ok(cudaEventRecord(event, other));
  EXPECT_THAT(read(result), IsNan());
}

TEST_F(Runtime, PollingEndsButOneQueryIsNotEnough) {
  copy(host, three, cudaMemcpyDeviceToHost);
  ok(cudaEventRecord(event, stream));
  EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_THAT(*host, IsNan());
  EXPECT_EQ(cudaEventQuery(event), cudaSuccess);
  EXPECT_EQ(*host, 3);
}

TEST_F(Runtime, BadHandles) {
  EXPECT_DEATH(multiply(nullptr, three, result, 1), "use of the default stream");
  EXPECT_DEATH((cudaStreamDestroy(stream), wait()), "destroyed or invalid stream");
  EXPECT_DEATH((cudaEventDestroy(event), cudaEventQuery(event)), "destroyed or invalid event");
}

// Graphs.

TEST_F(Runtime, ReplaySeesNewMemoryButFrozenArguments) {
  float factor = 2;
  ok(capture([&] {
    copy(result, host, cudaMemcpyHostToDevice);
    multiply(stream, result, result, factor);
  }));
  EXPECT_THAT(read(result), IsNan());
  for (const float input : {1, 10}) {
    *host = input;
    factor = 100;
    ok(cudaGraphLaunch(executable, stream));
    EXPECT_EQ(read(result), 2 * input);
  }
  ok(cudaGraphExecDestroy(executable));
}

TEST_F(Runtime, ForbiddenCallsSpoilACapture) {
  const auto spoils = [&](cudaError_t expected, auto call) {
    const auto body = [&] {
      EXPECT_EQ(call(), expected);
      EXPECT_EQ(idle(stream), cudaErrorStreamCaptureInvalidated);
    };
    EXPECT_EQ(capture(body), cudaErrorStreamCaptureInvalidated);
  };
  void* block = nullptr;
  ok(cudaEventRecord(event, other));
  spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaMalloc(&block, 4); });
  spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaFree(result); });
  spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaStreamSynchronize(stream); });
  spoils(cudaErrorStreamCaptureUnsupported, [&] { return cudaEventQuery(event); });
  spoils(cudaErrorStreamCaptureIsolation, [&] { return cudaStreamWaitEvent(stream, event, 0); });
  spoils(cudaErrorCapturedEvent, [&] {
    ok(cudaEventRecord(event, stream));
    return cudaEventSynchronize(event);
  });
  EXPECT_EQ(read(three), 3);
}

TEST_F(Runtime, PageableCopyInCapture) {
  const float pageable = 1;
  EXPECT_DEATH(capture([&] { copy(result, &pageable, cudaMemcpyHostToDevice); }),
               "pageable, inside a capture");
}

TEST_F(Runtime, ReplayAfterFreeing) {
  void* block = nullptr;
  ok(cudaMalloc(&block, 4));
  ok(capture([&] { multiply(stream, three, static_cast<float*>(block), 2); }));
  ok(cudaFree(block));
  EXPECT_DEATH((cudaGraphLaunch(executable, stream), wait()), "access to freed device memory");
}

// Host threads.

TEST_F(Runtime, ThreadsWorkSideBySide) {
  std::vector<int> totals(4);
  const auto work = [](int& total) {
    Gpu worker;
    int* count = worker.upload<int>({0});
    for (int step = 0; step < 50; ++step) {
      const float* ones = worker.upload(std::vector<float>(100, 1));
      ok(count_positive(worker.stream, ones, 100, count, 2, Bug::none));
    }
    total = worker.read(count);
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (int& total : totals) threads.emplace_back(work, std::ref(total));
  }
  EXPECT_THAT(totals, Each(5000));
}

TEST_F(Runtime, JoiningAThreadDoesNotWaitForItsStream) {
  std::thread([&] { multiply(other, three, result, 2); }).join();
  EXPECT_THAT(read(result), IsNan());
}

TEST_F(Runtime, EachThreadHasItsOwnLastError) {
  std::thread([] { EXPECT_EQ(cudaSetDevice(1), cudaErrorInvalidDevice); }).join();
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(Runtime, AnotherThreadSpoilsOnlyAGlobalCapture) {
  const auto allocate_elsewhere = [] {
    std::thread([] {
      void* block = nullptr;
      cudaMalloc(&block, 4);
      cudaFree(block);
    }).join();
  };
  EXPECT_EQ(capture(allocate_elsewhere, cudaStreamCaptureModeThreadLocal), cudaSuccess);
  EXPECT_EQ(capture(allocate_elsewhere, cudaStreamCaptureModeGlobal),
            cudaErrorStreamCaptureInvalidated);
}

TEST_F(Runtime, AnotherThreadTouchesDeviceMemory) {
  EXPECT_DEATH(std::thread([&] { *result = 1; }).join(), "the host touched device memory");
}

TEST_F(Runtime, WorksInDestructorsAtExit) {
  struct Doubler {
    Runtime* test;
    bool reports;
    ~Doubler() {
      multiply(test->stream, test->three, test->three, 2);
      if (reports) std::_Exit(test->read(test->three));
    }
  };
  const auto exit_with_destructors = [&] {
    static const Doubler last{this, true};
    thread_local const Doubler first{this, false};
    std::exit(0);
  };
  EXPECT_EXIT(exit_with_destructors(), ::testing::ExitedWithCode(12), "");
}

}  // namespace
}  // namespace reel::sim::samples
