#include "launcher.h"

#include <cstring>
#include <limits>
#include <vector>

#include "device_access.h"

namespace reel::sim {
namespace {

constexpr int max_threads = 1024;
constexpr int max_block[] = {1024, 1024, 64};
constexpr int max_grid[] = {std::numeric_limits<int>::max(), 65535, 65535};

bool fits(dim3 size, const int (&limit)[3]) {
  const auto within = [](std::int64_t n, int most) { return n >= 1 && n <= most; };
  return within(size.x, limit[0]) && within(size.y, limit[1]) && within(size.z, limit[2]);
}

void check_configuration(const cudaLaunchConfig_t& config) {
  const dim3 block = config.blockDim;
  if (!fits(config.gridDim, max_grid) || !fits(block, max_block) ||
      block.x * block.y * block.z > max_threads) {
    throw Refusal{cudaErrorInvalidConfiguration};
  }
  if (config.dynamicSmemBytes != 0) diagnose("dynamic shared memory is not modelled");
  if (config.numAttrs != 0) diagnose("launch attributes are not modelled");
}

}  // namespace

void Launcher::launch(const cudaLaunchConfig_t& config, const KernelCall& call) {
  check_configuration(config);
  if (!symbols_.is_in_image({call.kernel, 1})) symbols_.update();
  const std::string name = symbols_.kernel_name(call.kernel);
  check_pointers(call, name);
  streams_.enqueue(
      config.stream, [this, config, name, function = call.call,
                      closure = std::vector(call.closure.begin(), call.closure.end())] {
        run({config.gridDim, config.blockDim, {closure.data(), closure.size()}, function}, name);
      });
}

/// Pointers inside structs are left to the access checker: padding and unused table entries often
/// hold stale host addresses, which do no harm.
void Launcher::check_pointers(const KernelCall& call, const std::string& name) const {
  int number = 0;
  for (const void* pointer : call.pointer_arguments) {
    ++number;
    const Range place(pointer, 0);
    if (!pointer || memory_.find_device(place) || memory_.find_pinned(place)) continue;
    memory_.require_device(place, fmt::format("argument {} of {}", number, name));
  }
}

void Launcher::run(const Grid& grid, const std::string& name) {
  kernels_run_.insert(name);
  const DeviceAccess access(memory_, name);
  // Opening whatever the arguments seem to point to saves a fault each, and a stop in a debugger.
  for (std::size_t at = 0; at + sizeof(void*) <= grid.closure.size; at += sizeof(void*)) {
    const void* word = nullptr;
    std::memcpy(static_cast<void*>(&word), grid.closure.begin + at, sizeof word);
    memory_.open(word);
  }
  const KernelScope scope(name);
  scheduler_.run(grid, symbols_.shared_variables_of(name), order_);
  if (!checker_.traffic().is_on) return;
  const Traffic more = checker_.traffic().take();
  Traffic& all = traffic_[name];
  all = {all.sectors + more.sectors, all.least_sectors + more.least_sectors,
         all.passes + more.passes, all.least_passes + more.least_passes};
}

std::set<std::string> Launcher::kernels_not_run() const {
  std::set<std::string> names;
  for (const auto& [address, name] : symbols_.kernels()) {
    if (!kernels_run_.contains(name)) names.insert(name);
  }
  return names;
}

cudaDeviceProp device_properties() {
  cudaDeviceProp properties{.name = "Simulated GPU"};
  properties.multiProcessorCount = 132;
  properties.warpSize = warp_size;
  properties.maxThreadsPerBlock = max_threads;
  properties.maxThreadsPerMultiProcessor = 2 * max_threads;
  properties.sharedMemPerBlock = 48 << 10;
  properties.unifiedAddressing = 1;
  std::memcpy(properties.maxThreadsDim, max_block, sizeof max_block);
  std::memcpy(properties.maxGridSize, max_grid, sizeof max_grid);
  return properties;
}

}  // namespace reel::sim
