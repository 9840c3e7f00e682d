#include "reel/core/context.h"

#include <optional>
#include <thread>

#include "reel/core/units.h"

#include "support/errors.h"
#include "support/tensors.h"

namespace reel::testing {
namespace {

using std::int64_t;

constexpr int64_t kib = 1024;

Tensor bytes(int64_t count, Device device = {}) {
  return Tensor::empty({count}, {DType::uint8, device});
}

TEST(Context, IsCurrentWhileItLives) {
  Context& original = Context::current();
  EXPECT_GE(original.threads(), 1);
  {
    const Context outer({.threads = 3});
    {
      const Context inner({.threads = 5});
      EXPECT_EQ(Context::current().threads(), 5);
      std::jthread([&] { EXPECT_NE(&Context::current(), &inner); }).join();
    }
    EXPECT_EQ(&Context::current(), &outer);
  }
  EXPECT_EQ(&Context::current(), &original);
}

TEST(Context, MayEndOutOfOrder) {
  Context& original = Context::current();
  std::optional<Context> outer(std::in_place);
  std::optional<Context> inner(std::in_place, ContextOptions{.threads = 5});
  outer.reset();
  EXPECT_EQ(Context::current().threads(), 5);
  inner.reset();
  EXPECT_EQ(&Context::current(), &original);
}

TEST(Context, RefusesBadOptions) {
  Context& original = Context::current();
  EXPECT_THAT([] { const Context context({.threads = -1}); }, fails_with("threads", "-1"));
  EXPECT_THAT([] { const Context context({.threads = 99999}); }, fails_with("threads", "99999"));
  EXPECT_THAT([] { const Context context({.memory_limit = -5}); }, fails_with("limit", "-5"));
  EXPECT_EQ(&Context::current(), &original);
}

TEST(Pool, DoesNotHoardBlocksOfEverChangingSizes) {
  Context context;
  const Device device = Device::cpu().dry_run();
  for (std::int64_t rows = 1000; rows > 0; --rows)
    Tensor::empty({rows, 1 << 16}, {.device = device});
  EXPECT_LE(context.memory(device).cached, 3 * context.memory(device).peak);
}

TEST(Pool, ReusesAFreedBlock) {
  Context context;
  const void* first = bytes(1000).raw_data();
  EXPECT_EQ(context.memory().live, 0);
  EXPECT_EQ(context.memory().cached, kib);
  EXPECT_EQ(bytes(1001).raw_data(), first);
  EXPECT_EQ(context.memory().system_allocations, 1);
}

TEST(Pool, SplitsAndJoinsLargeBlocks) {
  constexpr int64_t mib = kib * kib;
  Context context;
  const void* whole = bytes(16 * mib).raw_data();
  {
    std::vector<Tensor> parts{bytes(3 * mib), bytes(8 * mib), bytes(5 * mib)};
    EXPECT_EQ(context.memory().cached, 0);
    parts[0] = parts[2] = {};
  }
  EXPECT_EQ(bytes(16 * mib).raw_data(), whole);
  EXPECT_EQ(context.memory().system_allocations, 1);
}

TEST(Pool, KeepsLargeBlocksApartAndWithinTheLimit) {
  constexpr int64_t limit = 48 * kib * kib;
  Context context({.memory_limit = limit});
  std::vector<Tensor> held(5);
  for (int64_t turn = 0; turn < 200; ++turn) {
    const int64_t slot = turn * turn / 7 % 5;
    if (held[slot].defined()) {
      const std::uint8_t* data = held[slot].data<std::uint8_t>();
      ASSERT_EQ(std::count(data, data + held[slot].numel(), slot), held[slot].numel());
    }
    held[slot] = {};
    held[slot] = bytes((2048 + turn * 761 % 7000) * kib);
    std::fill_n(held[slot].data<std::uint8_t>(), held[slot].numel(), slot);
    EXPECT_LE(context.memory().live + context.memory().cached, limit);
  }
}

TEST(Pool, CountsTheWholePagesThatAGpuGives) {
  Context context;
  const Device gpu = Device::cuda().dry_run();
  Tensor::empty({kib * kib + 1}, {DType::uint8, gpu});
  EXPECT_EQ(context.memory(gpu).peak, 2 * kib * kib);
}

TEST(Pool, AlignsAndWastesLittle) {
  Context context;
  for (int64_t size = 1; size < 9000 * kib; size += size / 3 + 1) {
    const Tensor block = bytes(size);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block.raw_data()) % 64, 0);
    EXPECT_GE(context.memory().live, size);
    EXPECT_LE(context.memory().live, size + std::max<int64_t>(255, size / 16));
  }
}

TEST(Pool, TakesNothingForAnEmptyTensor) {
  Context context;
  const Tensor nothing = Tensor::empty({5, 0});
  EXPECT_TRUE(nothing.defined());
  EXPECT_EQ(context.memory().system_allocations, 0);
}

TEST(Pool, RemembersItsPeak) {
  Context context;
  const Tensor kept = bytes(kib).slice(0, 0, 1);
  bytes(4 * kib);
  bytes(2 * kib);
  EXPECT_EQ(context.memory().peak, 5 * kib);
  context.reset_peak();
  EXPECT_EQ(context.memory().peak, kib);
}

TEST(Pool, ThrowsOutOfMemoryPastTheLimitAndCarriesOn) {
  Context context({.memory_limit = 8 * kib});
  const Tensor kept = bytes(6 * kib);
  EXPECT_THAT([] { bytes(3 * kib); }, fails_with("out of memory on cpu", "3.0 KiB", "8.0 KiB"));
  EXPECT_THAT([] { bytes(3 * kib); }, ::testing::Throws<OutOfMemory>(::testing::Property(
                                          &OutOfMemory::needed_bytes, 9 * kib)));
  bytes(2 * kib);
  EXPECT_EQ(context.memory().peak, 8 * kib);
}

TEST(Pool, GivesBackCachedBlocksBeforePassingTheLimit) {
  Context context({.memory_limit = 8 * kib});
  for (const int64_t size : {3, 4, 5, 8, 1, 7, 2}) {
    const Tensor block = bytes(size * kib);
    EXPECT_LE(context.memory().live + context.memory().cached, 8 * kib);
  }
}

TEST(Pool, AllocatesExactlyWhenAskedNotToReuse) {
  Context context({.reuse_memory = false});
  bytes(13);
  bytes(13);
  EXPECT_EQ(context.memory().peak, 13);
  EXPECT_EQ(context.memory().cached, 0);
  EXPECT_EQ(context.memory().system_allocations, 2);
}

TEST(Pool, LetsTensorsOutliveTheirContextAndThread) {
  Tensor from_context;
  Tensor from_thread;
  {
    const Context context;
    from_context = counting({3});
  }
  std::jthread([&] { from_thread = counting({3}); }).join();
  const Tensor other = floats({7, 7, 7});
  EXPECT_THAT(values_of(from_context), are({0, 1, 2}));
  EXPECT_THAT(values_of(from_thread), are({0, 1, 2}));
}

TEST(Pool, TakesBackBlocksFromOtherThreads) {
  Context context;
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 4; ++thread) {
      std::vector<Tensor> tensors(2000);
      for (Tensor& tensor : tensors) tensor = bytes(kib);
      threads.emplace_back([tensors = std::move(tensors)]() mutable { tensors.clear(); });
    }
  }
  EXPECT_EQ(context.memory().live, 0);
  EXPECT_EQ(context.memory().cached, context.memory().system_allocations * kib);
}

TEST(DryRun, CountsMemoryThatNoMachineHasAndIgnoresTheLimit) {
  Context context({.memory_limit = kib});
  for (const Device device : {Device::cpu().dry_run(), Device::cuda(3).dry_run()}) {
    const Tensor huge = Tensor::empty({1 << 20, 1 << 20}, {.device = device});
    EXPECT_EQ(huge.transpose(0, 1).select(0, 5).strides(), Strides({1 << 20}));
    EXPECT_EQ(context.memory(device).peak, int64_t{4} << 40);
  }
  EXPECT_EQ(context.memory().peak, 0);
}

TEST(DryRun, HasNoValuesToRead) {
  const Tensor twin = counting({2, 3}).transpose(0, 1).to(Device().dry_run());
  EXPECT_EQ(twin.strides(), Strides({1, 3}));
  EXPECT_THAT([&] { twin.to_vector(); }, fails_with("dry-run", "no values"));
  EXPECT_THAT([&] { twin.data<float>(); }, fails_with("dry-run", "no values"));
  EXPECT_THAT([&] { twin.to(Device::cpu()); }, fails_with("dry-run", "no values"));
}

TEST(Device, ParsesItsOwnNames) {
  EXPECT_EQ(Device::parse("cpu"), Device());
  EXPECT_EQ(Device::parse("cuda"), Device::cuda(0));
  EXPECT_EQ(to_string(Device::parse("cuda:12")), "cuda:12");
  EXPECT_EQ(Device::parse("auto").is_cuda(), Device::cuda_count() > 0);
  EXPECT_EQ(to_string(Device::cuda(1).dry_run()), "cuda:1 (dry run)");
  const Context context({.threads = 2});
  EXPECT_EQ(describe(Device()), "cpu (2 threads)");
}

TEST(Device, RefusesOtherNames) {
  for (const std::string name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
    EXPECT_THAT([&] { Device::parse(name); }, fails_with("'" + name + "'", "cuda:N"));
  }
}

TEST(Device, SaysWhenAGpuIsMissing) {
  const Device missing = Device::cuda(Device::cuda_count());
  EXPECT_THAT([&] { bytes(1, missing); }, fails_with(to_string(missing)));
}

TEST(Units, FormatBytes) {
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(kib), "1.0 KiB");
  EXPECT_EQ(format_bytes(1536 * kib * kib), "1.5 GiB");
}

}  // namespace
}  // namespace reel::testing
