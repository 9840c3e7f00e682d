#include "cpu/parallel.h"

#include <atomic>

#include <omp.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace reel::kernels::cpu {
namespace {

#ifdef __x86_64__
constexpr std::uint64_t flush_bits = 0x8040;  // MXCSR: flush results and inputs
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(mode); }
#else
constexpr std::uint64_t flush_bits = 1 << 24;  // AArch64's FPCR: FZ
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

// Saturated sigmoids make denormals, and some processors take a hundred cycles for each.
class FlushDenormals {
 public:
  FlushDenormals() { set_float_mode(before_ | flush_bits); }
  ~FlushDenormals() { set_float_mode(before_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  std::uint64_t before_ = float_mode();
};

}  // namespace

void parallel_for(int threads, std::int64_t tasks, FunctionRef<void(std::int64_t, int)> body) {
  if (threads == 1 || tasks <= 1) {
    const FlushDenormals flush;
    for (std::int64_t task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  // The team keeps its size even when tasks are few: libgomp ends the threads that a region omits.
  std::atomic<std::int64_t> next = 0;
#pragma omp parallel num_threads(threads)
  if (const int worker = omp_get_thread_num(); worker < tasks) {
    const FlushDenormals flush;
    for (std::int64_t task = next++; task < tasks; task = next++) body(task, worker);
  }
}

}  // namespace reel::kernels::cpu
