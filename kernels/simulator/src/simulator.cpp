#include "simulator.h"

#include <cstdlib>
#include <string_view>

#include "device_access.h"
#include "sanitizers.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): ASan asks for this

/// Host code is not under test here, and a stack of fake frames for each fiber is slow.
extern "C" const char* __asan_default_options() {
  return "detect_leaks=0:detect_stack_use_after_return=0";
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

/// By this, load_plugin tells which copy of the library it is in.
extern "C" void reel_simulator() {}

namespace reel::sim {
namespace {

Order order_from_environment() {
  const char* variable = std::getenv("REEL_SIMULATOR_ORDER");
  const std::string_view value = variable ? variable : "";
  if (value.empty() || value == "forward") return Order::forward;
  if (value == "reversed") return Order::reversed;
  diagnose("REEL_SIMULATOR_ORDER must be forward or reversed, not '{}'", value);
}

}  // namespace

Simulator::Simulator() : order(order_from_environment()) { DeviceAccess::watch(memory); }

Simulator& Simulator::instance() {
  static auto* const simulator = new Simulator;
  return *simulator;
}

// Called by kernels, whose host thread holds the lock already.

int block_barrier(bool vote, const char* file, int line) {
  return Simulator::instance().launcher.scheduler().block_barrier(vote, file, line);
}

std::uint64_t warp_exchange(WarpOperation operation, unsigned mask, std::uint64_t value,
                            int source) {
  return Simulator::instance().launcher.scheduler().warp_exchange(operation, mask, value, source);
}

// Called by tests.

Counts operator-(const Counts& after, const Counts& before) {
  return {.kernel_launches = after.kernel_launches - before.kernel_launches,
          .graph_launches = after.graph_launches - before.graph_launches,
          .cublas_calls = after.cublas_calls - before.cublas_calls,
          .allocations = after.allocations - before.allocations,
          .host_waits = after.host_waits - before.host_waits,
          .copies_to_host = after.copies_to_host - before.copies_to_host,
          .transfers = after.transfers - before.transfers};
}

Counts counts() {
  return Simulator::instance().exclusively([](Simulator& gpu) { return gpu.counts; });
}

std::map<std::string, Traffic> count_traffic(const std::function<void()>& work) {
  cudaDeviceSynchronize();
  Simulator::instance().exclusively([](Simulator& gpu) { gpu.launcher.start_counting(); });
  work();
  cudaDeviceSynchronize();
  return Simulator::instance().exclusively(
      [](Simulator& gpu) { return gpu.launcher.stop_counting(); });
}

std::int64_t set_memory_capacity(std::int64_t bytes) {
  return Simulator::instance().exclusively([&](Simulator& gpu) {
    const std::size_t old = gpu.memory.capacity();
    gpu.memory.set_capacity(bytes);
    return old;
  });
}

int set_generation(int major) {
  return Simulator::instance().exclusively(
      [&](Simulator& gpu) { return std::exchange(gpu.generation, major); });
}

const char* cublas_file = nullptr;  // NOLINT(misc-use-internal-linkage): see cuda_runtime.h

void set_flaw(Flaw flaw) {
  Simulator::instance().exclusively([&](Simulator& gpu) { gpu.flaw = flaw; });
  cublas_file = flaw == Flaw::no_cublas ? "libcublas.so.missing" : nullptr;
}

int most_streams_replaying() {
  return Simulator::instance().exclusively(
      [](Simulator& gpu) { return gpu.streams.take_most_replaying(); });
}

std::set<std::string> kernels_run() {
  return Simulator::instance().exclusively(
      [](Simulator& gpu) { return gpu.launcher.kernels_run(); });
}

std::set<std::string> kernels_not_run() {
  return Simulator::instance().exclusively(
      [](Simulator& gpu) { return gpu.launcher.kernels_not_run(); });
}

void set_order(Order order) {
  Simulator::instance().exclusively([&](Simulator& gpu) { gpu.order = order; });
}

Mode mode() {
  if (has_asan()) return Mode::asan;
  return has_tsan_hooks() ? Mode::tsan : Mode::plain;
}

}  // namespace reel::sim
