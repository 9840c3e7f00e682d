#pragma once

#include <cfenv>
#include <string_view>

#include "device_memory.h"

namespace reel::sim {

/// While this lives, the calling host thread plays the device: allocations open when it touches
/// them, and its arithmetic keeps denormals whatever the host has chosen.
class DeviceAccess {
 public:
  DeviceAccess(DeviceMemory& memory, std::string_view work);
  ~DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;

  /// Installs the fault handler that opens allocations and diagnoses forbidden accesses.
  static void watch(DeviceMemory& memory);

 private:
  DeviceMemory& memory_;
  std::string_view work_;
  std::fenv_t host_arithmetic_{};
};

}  // namespace reel::sim
