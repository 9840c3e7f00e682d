#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "reel/core/device.h"

namespace reel {

class Pool;

/// Mixed precision: how far the float32 operands of matrix products, convolutions and attention may
/// be rounded, where that is faster. Tensors and sums stay float32. PyTorch: torch.autocast,
/// allow_tf32
enum class Precision : std::uint8_t { float32, tf32, bf16 };

/// The enumerator's name.
std::string_view to_string(Precision precision);
/// Fails if the device lacks this mode. The CPU has no tf32.
void check_precision(Device device, Precision precision);

/// A context's resources, which are fixed for its life.
struct ContextOptions {
  /// Threads for CPU kernels; 0 means the cores that this process may use.
  int threads = 0;
  /// The most bytes that tensors may take on each device; 0 means no limit.
  std::int64_t memory_limit = 0;
  /// False gives every tensor an exact allocation of its own, for memory checkers. Slow.
  bool reuse_memory = true;
  /// Of the products, on every device.
  Precision precision = Precision::float32;
};

/// Bytes are counted as the pool rounds them.
struct MemoryUse {
  std::int64_t live = 0;
  std::int64_t peak = 0;    ///< of live
  std::int64_t cached = 0;  ///< freed, and kept for reuse
  std::int64_t system_allocations = 0;
};

/// One worker's resources: a thread budget and, for each device, a memory pool and a stream.
/// A context is current for its thread while it lives; a thread that makes none gets a default one.
/// Tensors may outlive their context. Before another thread uses a CUDA tensor, call wait().
class Context {
 public:
  explicit Context(ContextOptions options = {});
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// The innermost one of this thread.
  static Context& current();

  /// As they were given, but `threads` is never 0.
  int threads() const { return options_.threads; }
  const ContextOptions& options() const { return options_; }

  /// Of this context's tensors on the device.
  MemoryUse memory(Device device = {});
  /// Starts the peak again from what is live now.
  void reset_peak(Device device = {});
  /// Returns when the device has done all that was asked of it. Throws a fault that it recorded.
  void wait(Device device);

 private:
  friend const std::shared_ptr<Pool>& pool_of(Device device);
  const std::shared_ptr<Pool>& pool(Device device);
  void finish_work() noexcept;

  ContextOptions options_;
  std::vector<std::shared_ptr<Pool>> pools_;  // one for each device used so far
  Context* outer_;
};

}  // namespace reel
