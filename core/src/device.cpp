#include "reel/core/device.h"

#include <charconv>
#include <ostream>

#include "reel/core/backend.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"

#include "backends.h"

namespace reel {

Device Device::cuda(int index) {
  if (index < 0) fail("Device::cuda: the index is negative: {}", index);
  Device device;
  device.cuda_index_ = index;
  return device;
}

Device Device::parse(std::string_view name) {
  if (name == "auto") return cuda_count() > 0 ? cuda() : cpu();
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda();
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int index = -1;
    const char* last = name.data() + name.size();
    const char* stop = std::from_chars(name.data() + prefix.size(), last, index).ptr;
    if (stop == last && index >= 0) return cuda(index);
  }
  fail("unknown device '{}'; use auto, cpu, cuda or cuda:N", name);
}

int Device::cuda_count() { return count_cuda_devices(); }

Device Device::dry_run() const {
  Device twin = *this;
  twin.dry_run_ = true;
  return twin;
}

std::string to_string(Device device) {
  const std::string name = device.is_cpu() ? "cpu" : fmt::format("cuda:{}", device.index());
  return device.is_dry_run() ? name + " (dry run)" : name;
}

std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << to_string(device);
}

std::string describe(Device device) {
  if (device.is_dry_run()) return to_string(device);
  return fmt::format("{} ({})", to_string(device), backend_of(device).description());
}

}  // namespace reel
