#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

/// What a test can ask of, and set in, the simulated GPU that its program is linked with.
namespace reel::sim {

/// Totals over all host threads since the program started. Subtract two to measure a step.
struct Counts {
  std::int64_t kernel_launches =
      0;  ///< a captured launch counts once, however often it is replayed
  std::int64_t graph_launches = 0;
  std::int64_t cublas_calls = 0;  ///< matrix products; a batch is one
  std::int64_t allocations = 0;   ///< device and pinned
  std::int64_t host_waits = 0;    ///< for a stream, an event or the device; freeing waits too
  std::int64_t copies_to_host = 0;
  std::int64_t transfers = 0;  ///< copies in any direction, and memsets

  friend Counts operator-(const Counts& after, const Counts& before);
};
Counts counts();

/// What a kernel's accesses would cost a GPU, beside the least that so many bytes can.
struct Traffic {
  std::int64_t sectors = 0,
               least_sectors = 0;             ///< of 32 bytes of global memory; more is uncoalesced
  std::int64_t passes = 0, least_passes = 0;  ///< over shared memory's banks; more is a conflict
};
/// By the name of each kernel that runs during `work`. Only the tsan mode sees the accesses.
std::map<std::string, Traffic> count_traffic(const std::function<void()>& work);

/// Allocations fail beyond this many live bytes. Returns the old capacity, at first 4 GiB.
std::int64_t set_memory_capacity(std::int64_t bytes);

/// The first number of the compute capability. Returns the old one, at first 9. No kernel loads
/// below 7, which stands for 7.5.
int set_generation(int major);

/// What is wrong with the machine's installation.
enum class Flaw : std::uint8_t {
  none,
  no_driver,
  driver_of_older_cuda,
  driver_unlike_kernel_module,
  driver_older_than_ptx,
  no_cublas
};
void set_flaw(Flaw flaw);

/// The most streams that have had graphs launched but not yet run at one time, since the last call.
int most_streams_replaying();

/// Names of the kernels that have run so far, with template arguments.
std::set<std::string> kernels_run();
/// Names of the program's other `__global__` functions and instantiations.
std::set<std::string> kernels_not_run();

/// The order of blocks, warps, lanes and streams. REEL_SIMULATOR_ORDER gives the first value.
enum class Order : std::uint8_t { forward, reversed };
void set_order(Order order);

/// How the program's kernels were instrumented.
enum class Mode : std::uint8_t { plain, asan, tsan };
Mode mode();

}  // namespace reel::sim
