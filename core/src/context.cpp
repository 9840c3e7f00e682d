#include "reel/core/context.h"

#include <algorithm>

#include "reel/core/cores.h"
#include "reel/core/fail.h"
#include "reel/core/thread_state.h"

#include "backends.h"
#include "pool.h"

namespace reel {
namespace {

constexpr int most_threads = 1024;

std::unique_ptr<Backend> make_backend(Device device, int threads) {
  if (device.is_dry_run()) return make_dry_run_backend();
  return device.is_cuda() ? make_cuda_backend(device.index()) : make_cpu_backend(threads);
}

}  // namespace

std::string_view to_string(Precision precision) {
  if (precision == Precision::float32) return "float32";
  return precision == Precision::tf32 ? "tf32" : "bf16";
}

void check_precision(Device device, Precision precision) {
  if (precision == Precision::float32 || (precision == Precision::bf16 && device.is_cpu())) return;
  if (device.is_cuda() && (device.is_dry_run() || has_tensor_cores_for_float32(device.index()))) {
    return;
  }
  fail("precision {} needs a GPU of compute capability 8.0 or more, which {} is not; use float32",
       to_string(precision), to_string(device));
}

Context::Context(ContextOptions options) : options_(options), outer_(this_thread_state.context) {
  if (options.threads < 0 || options.threads > most_threads) {
    fail("Context: threads must be from 0 to {}, got {}", most_threads, options.threads);
  }
  if (options.memory_limit < 0) {
    fail("Context: the memory limit is negative: {}", options.memory_limit);
  }
  if (options.threads == 0) options_.threads = std::min(default_threads(), most_threads);
  // Each context has its own streams, so work is handed over complete, in both directions.
  if (outer_ != nullptr) outer_->finish_work();
  this_thread_state.context = this;
}

Context::~Context() {
  finish_work();
  leave_chain(this_thread_state.context, this, &Context::outer_);
}

Context& Context::current() {
  if (this_thread_state.context == nullptr) {
    static thread_local Context default_context;  // stays outermost until the thread ends
    return default_context;
  }
  return *this_thread_state.context;
}

MemoryUse Context::memory(Device device) { return pool(device)->use(); }

void Context::reset_peak(Device device) { pool(device)->reset_peak(); }

void Context::wait(Device device) { pool(device)->backend().wait(); }

const std::shared_ptr<Pool>& Context::pool(Device device) {
  for (const auto& pool : pools_) {
    if (pool->device() == device) return pool;
  }
  if (device.is_cuda()) check_precision(device, options_.precision);
  return pools_.emplace_back(
      std::make_shared<Pool>(device, make_backend(device, threads()), options_));
}

void Context::finish_work() noexcept {
  for (const auto& pool : pools_) pool->backend().finish();
}

const std::shared_ptr<Pool>& pool_of(Device device) { return Context::current().pool(device); }

Backend& backend_of(Device device) { return pool_of(device)->backend(); }

}  // namespace reel
