#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

namespace reel {

/// Where a tensor lives. The default is the CPU. PyTorch: torch.device
class Device {
 public:
  constexpr Device() = default;

  /// cuda() names a GPU by its number.
  static constexpr Device cpu() { return {}; }
  static Device cuda(int index = 0);
  /// "cpu", "cuda", "cuda:N", or "auto" for the first GPU if there is one.
  static Device parse(std::string_view name);
  /// The number of usable GPUs: 0 without a driver, and in a build without CUDA.
  static int cuda_count();

  /// This device's shape-only twin. Ops on it check shapes and count the memory that they would
  /// take here, but compute nothing; reading a value is an error. It needs no GPU.
  Device dry_run() const;

  /// A dry-run twin is of the same kind as its device.
  bool is_cpu() const { return cuda_index_ < 0; }
  bool is_cuda() const { return cuda_index_ >= 0; }
  bool is_dry_run() const { return dry_run_; }
  /// The GPU's number; -1 for the CPU.
  int index() const { return cuda_index_; }

  bool operator==(const Device&) const = default;

 private:
  int cuda_index_ = -1;
  bool dry_run_ = false;
};

/// "cpu", "cuda:0" or "cuda:0 (dry run)"
std::string to_string(Device device);
std::ostream& operator<<(std::ostream& stream, Device device);

/// For people: "cuda:0 (NVIDIA H100)", "cpu (2 threads)".
std::string describe(Device device);

}  // namespace reel
