#include "reel/core/device.h"

#include <mutex>
#include <ostream>

#include "reel/core/auto_device.h"
#include "reel/core/backend.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/parse_number.h"

#include "backends.h"

namespace reel {
namespace {

// Why "auto" last passed over a GPU. Like the driver's state, it is the process's.
struct {
  std::mutex mutex;
  std::string reason;
} fallback;

}  // namespace

Device gpu_or_cpu(int index) {
  const std::scoped_lock lock(fallback.mutex);
  fallback.reason.clear();
  if (!has_cuda_driver()) return Device::cpu();
  try {
    make_cuda_backend(index);
    return Device::cuda(index);
  } catch (const Error& error) {
    fallback.reason = error.what();
    return Device::cpu();
  }
}

Device Device::cuda(int index) {
  if (index < 0) fail("Device::cuda: the index is negative: {}", index);
  Device device;
  device.cuda_index_ = index;
  return device;
}

Device Device::parse(std::string_view name) {
  if (name == "auto") return gpu_or_cpu(0);
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda();
  if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    const int index = parse_number<int>(name.substr(prefix.size())).value_or(-1);
    if (index >= 0) return cuda(index);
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
  std::string text = fmt::format("{} ({})", to_string(device), backend_of(device).description());
  const std::scoped_lock lock(fallback.mutex);
  if (device.is_cpu() && !fallback.reason.empty()) text += ", since " + fallback.reason;
  return text;
}

}  // namespace reel
